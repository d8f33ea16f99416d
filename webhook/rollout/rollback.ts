import { parseDuration } from '../../api/duration.js';
import type { RolloutStatus } from '../../api/rollout-status.js';
import { digestOf } from '../argo/spec.js';
import { timeOf } from '../argo/syncs.js';
import { iso, type Draft, type Wave } from './draft.js';
import type { Standing } from './lineup.js';
import { failuresOf, forgetChecks } from './failures.js';
import type { Member } from './member.js';
import { verify } from './nudging.js';
import { hasMoved, presentHeads } from './pins.js';
import { isSyncing, isVerified } from './ready.js';
import { because, naming, REASONS, type Reason } from './reasons.js';
import { lagging, unsettled } from './settle.js';

// A rollback syncs members to the sources and revisions in their own history, and leaves their specs as they are. It notes
// what the writers wanted when it began, and so does each of those syncs, to tell a newer change from the same one.

type Rollback = NonNullable<RolloutStatus['rollback']>;

/** How long a member that has been rolled back may stay Progressing before the earlier waves go back too. */
const DEFAULT_PATIENCE = '10m';
/** Two of Flagger's default intervals. */
const OLD_FAILURE_MS = 120_000;

const markOf = ({ at }: Rollback, { wanted }: Member) => `${at} ${wanted}`;

const isRolledBack = (rollback: Rollback | undefined, { lastSync }: Member): boolean =>
  !!rollback && !!lastSync?.rollback?.startsWith(`${rollback.at} `);

function wishes(draft: Draft): Rollback['rejected'] {
  const members = draft.filter(Boolean).map(({ member }) => member);
  const digest = (describe: (member: Member) => string) => digestOf(members.map(describe).sort().join());
  return { members: digest(({ uid }) => uid), digest: digest(({ uid, wanted }) => uid + wanted) };
}

/** Only a writer or a commit brings a new change. A member that comes, goes or is synced by hand does not. */
function hasNewChange(draft: Draft, rollback: Rollback, returned: readonly Standing[]): boolean {
  const present = wishes(draft);
  if (present.members !== rollback.rejected.members) Object.assign(rollback.rejected, present);
  return (
    present.digest !== rollback.rejected.digest ||
    hasMoved(draft, rollback.rejected.revisions) ||
    returned.some(({ member }) => member.lastSync?.rollback !== markOf(rollback, member))
  );
}

function mustReturn(rollback: Rollback, { name, member }: Standing): boolean {
  const { lastSync, firstDeployedAt = Infinity } = member;
  const to = timeOf(rollback.to);
  if (!lastSync || lastSync.wholeAt <= to || firstDeployedAt > to || rollback.spared?.includes(name)) return false;
  if (lastSync.rollback) return !isRolledBack(rollback, member) && timeOf(lastSync.rollback.split(' ')[0]) <= to;
  // A manual sync after the rollback began is an operator's own decision.
  return !(lastSync.manual && lastSync.startedAt + 1000 > timeOf(rollback.at));
}

function wavesOf(draft: Draft, { throughWave }: Rollback): Wave[] {
  const last = draft.waves.findIndex(({ name }) => name === throughWave);
  return draft.waves.slice(0, last < 0 ? undefined : last + 1);
}

/** Starts a rollback, unless no member has anything to return to. */
export function beginRollback(draft: Draft, cause: string, to: string | undefined, throughWave?: string): boolean {
  const rejected = { ...wishes(draft), revisions: presentHeads(draft) };
  const rollback = { at: iso(draft.now), to: to ?? iso(0), throughWave, cause, rejected };
  if (draft.filter((each) => mustReturn(rollback, each), wavesOf(draft, rollback)).length === 0) return false;
  Object.assign(draft.status, { rollback, fullPromotion: undefined });
  for (const { state } of draft.waves) state.approval = undefined;
  // What is being undone is not good, whatever waves it passed.
  for (const wave of wavesOf(draft, rollback))
    wave.state.goodAt = iso((wave.goodAt = Math.min(wave.goodAt, timeOf(to))));
  draft.planAgain();
  return true;
}

/** A canary's controller shows the last change's failure until its next tick, which says nothing of the fix. */
function showsOldFailure(draft: Draft, { trouble, member: { healthChangedAt, lastSync } }: Standing): boolean {
  if (trouble !== REASONS.Degraded || !lastSync || !healthChangedAt || healthChangedAt >= lastSync.wholeAt)
    return false;
  return !draft.reached(lastSync.wholeAt + OLD_FAILURE_MS);
}

/** With `onFailure: Rollback`, undoes the change that made a wave fail. A failure that no change caused only halts. */
export function rollBackFailure(draft: Draft, wave: Wave, failure: Reason): void {
  const { spec, status } = draft;
  if (spec.onFailure !== 'Rollback' || !status.change || status.paused) return;
  const suspects = (failure.reason === 'CheckFailed' ? wave.members : failuresOf(wave)).filter(
    (each) => !each.held && !showsOldFailure(draft, each),
  );
  const givenAfter = (time: string | undefined) =>
    suspects.some(({ member: { lastSync } }) => lastSync && !lastSync.rollback && lastSync.wholeAt > timeOf(time));
  if (givenAfter(wave.state.goodAt)) beginRollback(draft, failure.message, wave.state.goodAt, wave.name);
  // The wave passed this change and failed afterwards, so later waves may have it too.
  else if (givenAfter(status.previousGoodAt)) beginRollback(draft, failure.message, status.previousGoodAt);
}

function isReturning(draft: Draft, wave: Wave, standing: Standing): boolean {
  const { member } = standing;
  // Until Argo CD has looked again, Synced and Healthy may still describe the change that was undone.
  if (!isVerified(member)) verify(draft, standing);
  const patience = parseDuration(wave.policy.deadline ?? DEFAULT_PATIENCE);
  // Degraded is no reason to wait: a canary that failed stays so, though its old version is back.
  const arrived = !member.running && isVerified(member) && member.health !== 'Progressing';
  return !arrived && !draft.reached((member.lastSync?.startedAt ?? 0) + patience);
}

function sendBack(draft: Draft, rollback: Rollback, standing: Standing): void {
  const { member } = standing;
  if (!member.running) {
    const request = { action: 'rollback', to: timeOf(rollback.to), mark: markOf(rollback, member) } as const;
    draft.act(standing, request, because('RolledBack', `Returning to its last good state: ${rollback.cause}`));
  } else if (isSyncing(member, draft.tracker.isMember) && member.running.terminable) {
    draft.act(standing, { action: 'terminate' });
  }
}

export function endRollback({ status, waves }: Draft): void {
  status.rollback = undefined;
  for (const wave of waves) forgetChecks(wave);
}

/** Carries a rollback through, last wave first, and then keeps the rollout stopped until a new change or `retry`. */
export function rollBack(draft: Draft): Reason | undefined {
  const { rollback } = draft.status;
  if (!rollback) return undefined;
  const returned = draft.filter(({ member }) => isRolledBack(rollback, member));
  for (const each of returned) each.amend({ wait: REASONS.RolledBack, failed: false });
  for (const wave of wavesOf(draft, rollback).toReversed()) {
    const members = wave.members.filter(({ excused }) => excused?.reason !== 'Excluded');
    const due = wave.members.filter((each) => mustReturn(rollback, each));
    if (due.length > 0 && !lagging(draft, draft.snapshot.trustedSince)) {
      for (const each of due) if (!draft.snapshot.inClosedWindow(each.member)) sendBack(draft, rollback, each);
    }
    const busy = members.filter(
      (each) =>
        mustReturn(rollback, each) ||
        each.trouble === REASONS.Releasing ||
        // With no history, nothing says what a member last ran until Argo CD has taken up its operation.
        (!!each.member.running && !each.member.lastSync) ||
        (isRolledBack(rollback, each.member) && isReturning(draft, wave, each)),
    );
    if (busy.length > 0)
      return because('RollingBack', `rolling back ${naming(busy)} in wave ${wave.name}, because ${rollback.cause}`);
  }
  if (hasNewChange(draft, rollback, returned)) {
    // The members that the new change has yet to reach still want the rejected one.
    const waiting = unsettled(draft);
    if (waiting) return because('RolledBack', `rolled back, and taking in a new change: ${waiting.message}`);
    endRollback(draft);
    draft.planAgain();
  }
  return because('RolledBack', `rolled back because ${rollback.cause}; send a new change, or run \`wavegate retry\``);
}
