import type { PendingChange } from '../../api/rollout-status.js';
import { timeOf } from '../argo/syncs.js';
import type { Draft, Wave } from './draft.js';
import { isHeld, type Standing } from './lineup.js';
import { hasHad, keptRevisions, pinsFor } from './pins.js';
import { because, REASONS, type Reason } from './reasons.js';

type Grant = PendingChange & { readonly at: string };

/** Stands for the specs that are due to a wave. */
export const dueDigest = ({ status: { batch } }: Draft, wave: Wave): string =>
  batch?.sealed ? `${timeOf(batch.at).toString(16)}-${wave.index}` : wave.digest;

export const needsApproval = (wave: Wave): Reason =>
  because('NeedsApproval', `wave ${wave.name} needs approval: see \`wavegate diff\`, then run \`wavegate approve\``);

/** Whether the member's held change is one that the grant was given for. Its spec is, or the grant would have lapsed. */
function covers(grant: Grant, { member, tracked, held }: Standing): boolean {
  if (held === REASONS.SpecHeld) return true;
  const unseen = held === REASONS.FirstSyncHeld && member.tracks.some(({ id }) => !grant.revisions?.[id]);
  return !unseen && !hasHad(tracked, keptRevisions(member, grant.revisions), timeOf(grant.at));
}

/** The full promotion or the approval under which the member's change may go. */
export function grantFor({ status }: Draft, wave: Wave, standing: Standing): Grant | undefined {
  return (
    status.fullPromotion ??
    (wave.state.approval && covers(wave.state.approval, standing) ? wave.state.approval : undefined)
  );
}

/** Enough of the held members to name every track that any of them follows. */
function heldOnEachTrack(members: readonly Standing[]): Standing[] {
  const seen = new Set<string>();
  return members.filter(({ held, member }) => {
    const before = seen.size;
    if (held) for (const { id } of member.tracks) seen.add(id);
    return seen.size > before;
  });
}

/** Lets grants lapse when a newer change arrives, and publishes what an approval given now would cover. */
export function reviewGrants(draft: Draft): void {
  const { status } = draft;
  const full = status.fullPromotion;
  if (full && (full.digest !== draft.digest || draft.some((each) => each.held && !covers(full, each))))
    status.fullPromotion = undefined;
  for (const wave of draft.waves) {
    const { state, policy, lineup } = wave;
    const digest = dueDigest(draft, wave);
    if (!policy.approval || state.approval?.digest !== digest) state.approval = undefined;
    const due = policy.approval ? lineup.where(isHeld) : [];
    const revisions = () =>
      status.batch?.sealed ? status.batch.revisions : pinsFor(draft, lineup.derive(heldOnEachTrack));
    const lacking = due.some((each) => !grantFor(draft, wave, each) && each.excused?.reason !== 'Joining');
    state.pending = lacking ? { digest, revisions: revisions() } : undefined;
  }
}
