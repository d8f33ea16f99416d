import { timeOf } from '../argo/syncs.js';
import { iso, type Draft } from './draft.js';
import type { Standing, Test } from './lineup.js';
import { pinsFor } from './pins.js';
import { wantsNewerRetry } from './ready.js';
import { because, REASONS, type Reason } from './reasons.js';
import { beginTurn, catchUp, unapplied, unsettled } from './settle.js';
import { batchDigest } from './waves.js';

// With `onNewChange: Finish`, what is held at one moment becomes a batch: commits are pinned in the status, and specs in
// each hold record. Newer changes queue until the batch has reached every wave.

const PINNING = because('Settling', 'pinning the change, so that it finishes before a newer one starts');

const hasRevertedPin: Test = ({ member }) => member.hold?.pinned?.reverted;
const holdsNewerSpec: Test = ({ member }) => member.hold?.active && member.weight !== member.batchWeight;
const isMissingQueued: Test = ({ queued, trouble }) => queued && trouble === REASONS.Missing;
const retriesUnderQueued: Test = ({ queued, member }) => queued === REASONS.Queued && wantsNewerRetry(member);
const isOwedBatch: Test = ({ held, trouble, excused }) =>
  !excused && (held ?? (trouble === REASONS.Releasing || trouble === REASONS.Comparing));
const isDue: Test = ({ held, excused }) => held && excused?.reason !== 'Joining';
const syncedAfter = (members: readonly Standing[], time: number) =>
  members.some(({ member, excused }) => !excused && (member.lastSync?.wholeAt ?? 0) > time);

/** Ends the batch early if it has halted or its writers have taken some of it back. Call before members are assessed. */
export function reviewBatch(draft: Draft): void {
  const { status, spec } = draft;
  const { batch } = status;
  if (!batch) return;
  const reverted = draft.filter(hasRevertedPin).some(({ member }) => member.hold?.pinned?.batch === batch.at);
  // A revert that leaves a member nothing to hold takes its pin along, and shows only in the digest.
  const changed = batch.sealed
    ? draft.some(holdsNewerSpec) && batch.digest !== batchDigest(draft, timeOf(batch.at))
    : batch.digest !== draft.digest;
  if (spec.onNewChange !== 'Finish' || status.phase === 'Halted' || status.rollback || reverted || changed)
    status.batch = undefined;
}

const isQueuedParent: Test = ({ queued, member }) => queued === REASONS.Queued && member.children;

function isSpent(draft: Draft): boolean {
  // Older Argo CD calls a member Missing if a queued commit adds a resource, which hides how the batch fares there.
  if (draft.some(isMissingQueued)) return true;
  // A sync that fails over and over has halted in all but name.
  if (draft.some(retriesUnderQueued)) return true;
  // A parent's queued commit may revert what the batch has for its children, which would wait for it for ever.
  if (draft.some(isQueuedParent) && unapplied(draft, draft.filter(isDue))) return true;
  // The last wave's soak and checks are part of the batch. An earlier wave's protect nothing once nothing is due.
  const last = draft.waves.at(-1);
  if (last?.lineup.derive(syncedAfter, last.goodAt)) return false;
  return !draft.some(isOwedBatch);
}

/** Why nothing may be released until a batch has been formed. */
export function formBatch(draft: Draft): Reason | undefined {
  const { status, spec, memory } = draft;
  if (status.batch?.sealed) {
    if (!isSpent(draft)) return undefined;
    status.batch = undefined;
    draft.planAgain();
    return PINNING;
  }
  const due = spec.onNewChange === 'Finish' && status.phase !== 'Halted' ? draft.filter(isDue) : [];
  if (due.every(({ excused }) => excused)) return (status.batch = undefined);
  if (!status.batch) {
    beginTurn(draft, 'the next batch');
    const waiting = [unsettled(draft), ...draft.waves.map((wave) => catchUp(draft, wave))].find(Boolean);
    // A member created in the same second as the batch could not be told from one that is in it.
    const newest = due.reduce((latest, { member }) => Math.max(latest, member.createdAt), 0);
    if (waiting ?? !draft.reached(Math.min(newest, draft.now - 1) + 1000)) return waiting ?? PINNING;
    const revisions = pinsFor(draft, due, memory.round?.heads);
    status.previousGoodAt = draft.waves.at(-1)?.state.goodAt;
    status.batch = { digest: draft.digest, revisions, at: iso(draft.now), sealed: false };
    memory.able = undefined;
  }
  const { batch } = status;
  const loose = due.filter(({ member: { hold } }) => hold?.active && hold.pinned?.batch !== batch.at);
  for (const standing of loose) draft.act(standing, { action: 'pin', batch: batch.at });
  batch.sealed = loose.length === 0;
  if (batch.sealed) {
    batch.digest = batchDigest(draft, timeOf(batch.at));
    draft.planAgain();
  }
  return PINNING;
}
