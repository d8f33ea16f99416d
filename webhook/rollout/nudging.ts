import type { Draft } from './draft.js';
import type { Standing, Test } from './lineup.js';
import { VERIFY_AFTER_MS } from './ready.js';

/** While Argo CD writes to other members, this one is more likely in its queue than forgotten. */
const QUIET_MS = 750;
const BUSY_PATIENCE_MS = 60_000;
const MAX_NUDGES = 5;

const isUnheeded: Test = ({ tracked }) => tracked.unheeded;

/**
 * Reminds Argo CD of a write that it has not acted on. It puts the answer to each of its own patches into its cache,
 * even over a newer version from its watch, so a write that closely follows one of those is lost on it until its next poll.
 */
export function nudge(draft: Draft): void {
  if (!draft.memory.round) return;
  for (const standing of draft.filter(isUnheeded)) {
    const { since = 0, nudges = 0 } = standing.tracked.unheeded ?? {};
    if (nudges >= MAX_NUDGES) continue;
    const quietFrom = Math.max(since, Math.min(draft.tracker.activeAt, since + BUSY_PATIENCE_MS * 3 ** nudges));
    if (draft.reached(quietFrom + QUIET_MS * 3 ** nudges)) draft.act(standing, { action: 'nudge' });
  }
}

/** Has Argo CD look at a member once that is late enough after its last sync to show the outcome. */
export function verify(draft: Draft, standing: Standing): void {
  const { member, tracked } = standing;
  const finishedAt = member.lastSync?.finishedAt ?? Infinity;
  if (draft.reached(Math.max(finishedAt + VERIFY_AFTER_MS, tracked.answeredAt + VERIFY_AFTER_MS / 2)))
    draft.refresh(standing);
}
