import type { PendingChange } from '../../api/rollout-status.js';
import { timeOf } from '../argo/syncs.js';
import type { Draft, Standing, Wave } from './draft.js';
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

/** Lets grants lapse when a newer change arrives, and publishes what an approval given now would cover. */
export function reviewGrants(draft: Draft): void {
  const { status } = draft;
  const full = status.fullPromotion;
  if (full && (full.digest !== draft.digest || draft.some((each) => each.held && !covers(full, each))))
    status.fullPromotion = undefined;
  for (const wave of draft.waves) {
    const { state, policy, members } = wave;
    const digest = dueDigest(draft, wave);
    if (!policy.approval || state.approval?.digest !== digest) state.approval = undefined;
    const due = policy.approval ? members.filter(({ held }) => held) : [];
    const revisions = () => (status.batch?.sealed ? status.batch.revisions : pinsFor(draft, due));
    const lacking = due.some((each) => !grantFor(draft, wave, each) && each.excused?.reason !== 'Joining');
    state.pending = lacking ? { digest, revisions: revisions() } : undefined;
  }
}
