import type { RolloutObject } from '../api/rollout-status.js';
import { approvalOf, changeId } from '../operator/approval.js';
import { heldDiffs } from '../operator/diff.js';
import { checkMember, eachMember } from '../operator/members.js';
import { getRollout, type Ref } from '../operator/rollouts.js';
import { diagnose } from '../operator/why.js';
import type { KubeClient } from '../webhook/kube/client.js';
import { WAVE_ROLLOUTS } from '../webhook/kube/resources.js';
import type { MemberDetail, Review } from './protocol.js';

/** What `wavegate why` and `wavegate diff --app` say. */
export async function memberDetail(client: KubeClient, ref: Ref, name: string): Promise<MemberDetail> {
  const [rollout, app, diagnosis] = await Promise.all([
    client.find<RolloutObject>(WAVE_ROLLOUTS, ref),
    checkMember(client, ref, name),
    diagnose(client, { namespace: ref.namespace, name }),
  ]);
  const { wave, state, excluded, held, trouble, argoMessages, blocker, waitsFor, cure } = diagnosis;
  const facts = {
    Wave: wave,
    State: state,
    Excluded: excluded?.message,
    Held: held?.message,
    'Not Ready': trouble?.message,
    'Argo CD': argoMessages?.join('\n'),
    Blocker: blocker?.message,
    'Its error': waitsFor?.argoMessages?.join('\n'),
    Cure: cure,
  };
  return { facts, changes: await heldDiffs(rollout ? [rollout] : [], [app]) };
}

/** The rollout is read before its members, so a change that arrives in between voids the approval. */
export async function review(client: KubeClient, ref: Ref, wave: string): Promise<Review> {
  const rollout = await getRollout(client, ref);
  const { change } = approvalOf(rollout, { wave });
  return { id: changeId(change), change, changes: await heldDiffs([rollout], eachMember(client, ref), wave) };
}
