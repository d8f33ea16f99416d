import type { Tracked } from './tracker.js';
import { heldOn, type IsMember } from './ready.js';
import { REASONS } from './reasons.js';
import type { Awaited } from './snapshot.js';

// A pass may read a whole wave, so most events must not cost one. A wrong answer here can only delay: nothing is released
// but in a pass, and a pass goes by all that has been seen.

/** `ends-wait`: the wave may now pass. `progress`: only counts and messages change. */
export type Urgency = 'ends-wait' | 'decision' | 'progress';

const ON_ITS_WAY = new Set([REASONS.Comparing, REASONS.OutOfSync, REASONS.Syncing, REASONS.Progressing]);

/** What a change to one member means for planning. A member that has become Ready is taken out of `awaited`. */
export function urgencyOf(tracked: Tracked, awaited: Awaited | undefined, isMember: IsMember): Urgency {
  const { member, troubled } = tracked;
  if (!awaited?.members.has(tracked) || heldOn(member, isMember)) return 'decision';
  if (troubled) return ON_ITS_WAY.has(troubled.why) ? 'progress' : 'decision';
  awaited.members.delete(tracked);
  if (awaited.members.size === 0) return 'ends-wait';
  return awaited.rationed ? 'decision' : 'progress';
}
