import type { MemberState } from '../api/member-state.js';
import type { RolloutObject, RolloutStatus, WaveStatus } from '../api/rollout-status.js';
import type { Member } from '../webhook/rollout/member.js';
import { heldOn, troubleOf, type IsMember } from '../webhook/rollout/ready.js';
import { because, noRollout, REASONS, type Reason } from '../webhook/rollout/reasons.js';
import { corruptRecord, excludes, exclusionReason } from '../webhook/rollout/standing.js';
import { waveOf } from '../webhook/rollout/wave-of.js';
import { isObserved } from './rollouts.js';
import type { Sighting } from './sighting.js';

/** Where one member stands, going by the member itself and its rollout's status. */
export interface Explanation {
  readonly name: string;
  readonly namespace: string;
  readonly rollout: string;
  readonly wave?: string;
  readonly state: MemberState;
  /** What is held for it. */
  readonly held?: Reason;
  /** What keeps that from being released, and the wave in which that is. */
  readonly blocker?: Reason & { readonly wave?: string };
  /** What keeps it from being Ready on what it has been given. */
  readonly trouble?: Reason;
  readonly excluded?: Reason;
  /** When the present wait or trouble began, where that is known. */
  readonly since?: string;
  readonly argoMessages?: readonly string[];
}

const UNOBSERVED = because('Unobserved', 'Wavegate has not yet observed this version of the WaveRollout');
const UNSEEN = because('Unseen', "the rollout's status does not show this change yet");

const listedIn = (wave: WaveStatus | undefined, { name }: Member) => wave?.blockers?.find((each) => each.name === name);

function isDiscarded(
  { hold, revisions }: Member,
  { discardedRevisions }: RolloutStatus,
  held: Reason | undefined,
): boolean {
  if (!held) return !!hold?.discarded;
  return held !== REASONS.SpecHeld && revisions.some((revision) => discardedRevisions?.includes(revision));
}

function blockerOf(
  member: Member,
  held: Reason,
  status: RolloutStatus,
  own: WaveStatus | undefined,
): Explanation['blocker'] {
  const { waves = [], reason = '', message = '', batch } = status;
  const listed = listedIn(own, member);
  const queued = batch?.sealed && member.hold?.active && member.hold.pinned?.batch !== batch.at;
  if (queued || listed?.reason === 'Queued') return REASONS.Queued;
  if (!own || status.phase === 'Complete') return UNSEEN;
  const front = waves.findIndex(({ name }) => name === status.wave);
  if (front < waves.indexOf(own)) return { reason, message, wave: status.wave };
  const prefix = `${held.message}: `;
  if (listed?.message.startsWith(prefix))
    return { reason: listed.reason, message: listed.message.slice(prefix.length), wave: own.name };
  return { reason: own.reason ?? reason, message: own.message ?? message, wave: own.name };
}

function troubleSince({ lastSync, healthChangedAt, health }: Member, trouble: Reason): string | undefined {
  const syncedAt = lastSync?.finishedAt ?? lastSync?.startedAt ?? 0;
  const at =
    trouble.reason === health
      ? healthChangedAt
      : /^(Syncing|SyncFailed|DeadlineExceeded)$/.test(trouble.reason) && syncedAt;
  return at ? new Date(at).toISOString() : undefined;
}

export function explain(
  { member, argoMessages }: Sighting,
  rollout: RolloutObject | undefined,
  isMember: IsMember,
): Explanation {
  const status = rollout?.status ?? {};
  const wave = rollout ? waveOf(rollout.spec, member) : noRollout(member.rollout);
  const own = status.waves?.find(({ name }) => name === wave);
  const held = heldOn(member, isMember);
  const listed = listedIn(own, member);
  const found = member.hold?.corrupt ? corruptRecord(member.hold.corrupt) : troubleOf(member, isMember);
  // Only the controller knows of deadlines and sync windows. Being OutOfSync is no trouble while that is what is held.
  const known = listed && /^(DeadlineExceeded|SyncWindow)$/.test(listed.reason) && !held;
  const trouble =
    found && known ? because(listed.reason, listed.message) : held && found === REASONS.OutOfSync ? undefined : found;
  const exclusion = status.exclusions?.find((each) => excludes(each, member));
  const facts = {
    name: member.name,
    namespace: member.namespace,
    rollout: member.rollout,
    wave: typeof wave === 'string' ? wave : undefined,
    held,
    trouble,
    excluded: exclusion && exclusionReason(exclusion),
    argoMessages: trouble && argoMessages.length > 0 ? argoMessages : undefined,
  };

  if (typeof wave !== 'string') return { ...facts, state: 'Unplaced', blocker: wave };
  if (status.rollback && member.lastSync?.rollback && !member.running)
    return {
      ...facts,
      state: 'RolledBack',
      held: held === REASONS.SpecHeld ? held : undefined,
      blocker: because('RolledBack', `it was rolled back because ${status.rollback.cause}`),
      since: status.rollback.at,
    };
  const failed = !!trouble && /^(Degraded|SyncFailed|DeadlineExceeded)$/.test(trouble.reason);
  if (!trouble && isDiscarded(member, status, held))
    return { ...facts, state: 'Discarded', held: undefined, blocker: REASONS.Discarded };
  const state = exclusion ? 'Excluded' : failed ? 'Failed' : held ? 'Held' : trouble ? 'Updating' : 'Ready';
  if (!held) return { ...facts, state, since: trouble && troubleSince(member, trouble) };
  const blocker = rollout && isObserved(rollout) ? blockerOf(member, held, status, own) : UNOBSERVED;
  return { ...facts, state, blocker, since: blocker === UNOBSERVED || blocker === UNSEEN ? undefined : status.since };
}
