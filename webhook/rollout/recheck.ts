import type { Draft } from './draft.js';
import type { Standing } from './lineup.js';
import { catchUp, startRound, unanswered } from './settle.js';

/** Refreshes one member of each track, and says whether all of those have answered. */
function witnessed(draft: Draft, since: number): boolean {
  const witnesses = new Map<string, Standing>();
  const rank = ({ tracked, member }: Standing) =>
    (member.revisions.length > 0 ? 4 : 0) +
    (tracked.refreshedAt >= since ? 2 : 0) +
    (tracked.writing || member.refreshing ? 1 : 0);
  for (const standing of draft.filter(({ excused }) => !excused)) {
    for (const { id } of standing.member.tracks) {
      const best = witnesses.get(id);
      if (!best || rank(standing) > rank(best)) witnesses.set(id, standing);
    }
  }
  const silent = [...witnesses.values()].filter(({ tracked }) => tracked.refreshedAt < since);
  for (const standing of silent) draft.refresh(standing);
  return silent.length === 0;
}

/**
 * Looks for changes that nobody has noticed yet, for those who must not take a rollout that has not seen a change for
 * one that has finished it: `wait`, `promote --full` and dependent rollouts.
 */
export function recheck(draft: Draft): void {
  const { memory, snapshot, now } = draft;
  const demandedAt = Math.max(snapshot.demandedAt, ...Object.values(memory.commands ?? {}));
  if (!memory.recheck && demandedAt <= (memory.checkedAt ?? 0)) return;
  const { startedAt, witnessedAt } = (memory.recheck ??= { startedAt: now });
  if (witnessedAt === undefined) {
    if (!witnessed(draft, startedAt)) return;
    memory.recheck = { startedAt, witnessedAt: now };
    startRound(draft, 'all');
    return;
  }
  const waits = [unanswered(draft), ...draft.waves.map((wave) => catchUp(draft, wave))];
  if (waits.some(Boolean)) return;
  [memory.checkedAt, memory.recheck] = [startedAt, undefined];
  draft.planAgain();
}
