import type { Fate } from '../api/member-state.js';
import type { RolloutObject } from '../api/rollout-status.js';
import type { Application } from '../webhook/argo/application.js';
import { digestOf } from '../webhook/argo/spec.js';
import { project } from '../webhook/rollout/member.js';
import { waveOf } from '../webhook/rollout/wave-of.js';
import { changeId } from './approval.js';
import { heldChange, type CommitChange } from './held-change.js';
import { byPlace, placeOf } from './order.js';
import { keyOf } from './rollouts.js';
import { changeKey, unifiedDiff } from './spec-diff.js';

/** One change, and the members of one wave that hold it. The context lines of its diffs are the first member's. */
export interface DiffGroup {
  readonly namespace: string;
  readonly rollout: string;
  readonly wave?: string;
  /** If the wave needs approval, the id of all that is held for it. */
  readonly change?: string;
  readonly members: string[];
  readonly specs: readonly { readonly fate: Fate; readonly diff: readonly string[] }[];
  readonly commits: readonly CommitChange[];
  readonly corrupt?: string;
}

/**
 * What is held for these members. Read the rollouts first: a change that arrives between the two reads then voids the
 * id, and is never approved unseen.
 */
export async function heldDiffs(
  rollouts: readonly RolloutObject[],
  members: AsyncIterable<Application> | Iterable<Application>,
  onlyWave?: string,
): Promise<DiffGroup[]> {
  const byKey = new Map(rollouts.map((rollout) => [keyOf(rollout.metadata), rollout]));
  const groups = new Map<string, { place: string; group: DiffGroup }>();
  for await (const app of members) {
    const member = project(app);
    const ref = { namespace: member.namespace, name: member.rollout };
    const rollout = byKey.get(keyOf(ref));
    const placed = rollout && waveOf(rollout.spec, member);
    const wave = typeof placed === 'string' ? placed : undefined;
    const held = (onlyWave ?? wave) === wave && !member.deleting ? heldChange(app, member, rollout, wave) : undefined;
    if (!held) continue;

    const { specs, commits, corrupt } = held;
    const place = placeOf(ref, rollout, wave);
    const key = digestOf(
      JSON.stringify([place, commits, corrupt, specs.map(({ fate, from, to }) => [fate, changeKey(from, to)])]),
    );
    if (!groups.has(key)) {
      const pending = rollout?.status?.waves?.find(({ name }) => name === wave)?.pending;
      const diffs = specs.map(({ fate, from, to }) => ({ fate, diff: unifiedDiff(from, to) }));
      const where = { namespace: ref.namespace, rollout: ref.name, wave, change: pending && changeId(pending) };
      groups.set(key, { place, group: { ...where, members: [], specs: diffs, commits, corrupt } });
    }
    groups.get(key)?.group.members.push(member.name);
  }
  return [...groups.values()].sort(byPlace).map(({ group }) => group);
}
