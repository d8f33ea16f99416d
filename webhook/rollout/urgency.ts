import { isDeepStrictEqual } from 'node:util';
import type { Tracked } from './fleet.js';
import { heldOn, type IsMember } from './ready.js';
import { REASONS } from './reasons.js';
import type { Awaited } from './snapshot.js';

// A pass reads every member, so most events must not cost one. A wrong answer here can only delay: nothing is released
// but in a pass, and a pass goes by all that has been seen.

/** `ends-wait`: the wave may now pass. `progress`: only counts and messages change. */
export type Urgency = 'ends-wait' | 'decision' | 'progress' | 'none';

const ON_ITS_WAY = new Set([REASONS.Comparing, REASONS.OutOfSync, REASONS.Syncing, REASONS.Progressing]);

const isIdle = ({ member, troubled, writing, refreshAskedAt, releasedAt }: Tracked) =>
  member.sync === 'Synced' && !troubled && !writing && refreshAskedAt === undefined && releasedAt === undefined;

/** Argo CD polled the member, as it does every few minutes, and found nothing new. */
function isMerePoll(before: Tracked, after: Tracked): boolean {
  const { resourceVersion, reconciledAt } = after.member;
  return (
    isIdle(before) &&
    isIdle(after) &&
    before.renders === after.renders &&
    isDeepStrictEqual({ ...before.member, resourceVersion, reconciledAt }, after.member)
  );
}

/** What a change to one member means for planning. A member that has become Ready is taken out of `awaited`. */
export function urgencyOf(
  before: Tracked | undefined,
  after: Tracked,
  awaited: Awaited | undefined,
  isMember: IsMember,
): Urgency {
  if (before && isMerePoll(before, after)) return 'none';
  const { member, troubled } = after;
  if (!awaited?.members.has(after) || heldOn(member, isMember)) return 'decision';
  if (troubled) return ON_ITS_WAY.has(troubled.why) ? 'progress' : 'decision';
  awaited.members.delete(after);
  if (awaited.members.size === 0) return 'ends-wait';
  return awaited.rationed ? 'decision' : 'progress';
}
