import type { Draft } from './draft.js';
import { because, type Reason } from './reasons.js';
import { answersOf, unquiet, unsettled } from './settle.js';
import type { Summary } from './snapshot.js';

/** All the rollouts that this one depends on, directly or not, or what is wrong with them. */
function closure({ snapshot: { rollout, summaryOf } }: Draft): Map<string, Summary> | Reason {
  const found = new Map<string, Summary>();
  const visit = (names: readonly string[], path: readonly string[]): Reason | undefined => {
    for (const name of names) {
      if (path.includes(name))
        return because('DependencyCycle', `dependsOn has a cycle: ${[...path, name].join(' -> ')}`);
      if (found.has(name)) continue;
      const summary = summaryOf(name);
      if (!summary)
        return because(
          'MissingDependency',
          `${path.at(-1)} depends on ${name}, which is no WaveRollout in this namespace and shard`,
        );
      found.set(name, summary);
      const problem = visit(summary.dependsOn, [...path, name]);
      if (problem) return problem;
    }
    return undefined;
  };
  return visit(rollout.spec.dependsOn ?? [], [rollout.metadata.name]) ?? found;
}

export function brokenDependency(draft: Draft): Reason | undefined {
  const found = closure(draft);
  return found instanceof Map ? undefined : found;
}

/** The rollouts that this one depends on must be complete, and must have looked for their part of this change. */
export function unmetDependency(draft: Draft): Reason | undefined {
  const found = closure(draft);
  if (!(found instanceof Map) || found.size === 0 || draft.skips('Dependency')) return undefined;
  const summaries = [...found];
  const [incomplete] = summaries.find(([, { complete }]) => !complete) ?? [];
  if (incomplete) return because('Dependency', `waiting for the rollout ${incomplete} to complete`);
  const at = draft.memory.round?.startedAt ?? draft.now;
  const unchecked = summaries.filter(([, { checkedAt }]) => checkedAt < at).map(([name]) => name);
  if (unchecked.length > 0) {
    draft.demand = { rollouts: unchecked, at };
    return because('Dependency', `asking the rollout ${unchecked[0]} whether it has a change to deliver first`);
  }
  if (draft.skips('Settling')) return undefined;
  // One burst of writes may reach the other rollouts last.
  const root = answersOf(draft)?.root;
  return unsettled(draft) ?? unquiet(draft, !!root && summaries.every(([, summary]) => summary.root === root));
}
