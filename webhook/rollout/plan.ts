import { STATUS_FORMAT } from '../../api/rollout-status.js';
import { reviewGrants } from './approval.js';
import { formBatch, reviewBatch } from './batch.js';
import { brokenDependency } from './dependencies.js';
import { Draft, iso, waitOf, type Wave } from './draft.js';
import { isHeld, type Standing, type Test } from './lineup.js';
import { failedCheck, isFailure, tooManyFailures } from './failures.js';
import { findJoiners, noteMembers, releaseJoiners, stillJoining } from './joining.js';
import { nudge } from './nudging.js';
import { discard, expire, promoteApps, tend } from './overrides.js';
import { heldOn } from './ready.js';
import { because, naming, noRollout, REASONS, type Reason } from './reasons.js';
import { recheck } from './recheck.js';
import { releaseWave } from './release.js';
import { report, type Blocker } from './report.js';
import { rollBack, rollBackFailure } from './rollback.js';
import { catchUp, keepRound, roundToAsk, unapplied, unfinishedParent, unsettled, watchCommits } from './settle.js';
import type { Plan, Snapshot } from './snapshot.js';
import { noteReadiness, unproven } from './soak.js';
import { assessMembers } from './standing.js';
import { steer } from './steering.js';
import { latestSyncThrough, misplacedParent, placeMembers } from './waves.js';

/** What stops every wave at once. */
function stopped(draft: Draft): Reason | undefined {
  const { status, snapshot } = draft;
  if (snapshot.stray)
    return because(
      'SplitAcrossShards',
      `${snapshot.stray} is in another shard than this WaveRollout; give them the same shard label`,
    );
  const discarding = discard(draft);
  return (
    rollBack(draft) ??
    discarding ??
    (status.paused && because('Paused', `paused by ${status.paused.by}; go on with \`wavegate resume\``)) ??
    misplacedParent(draft) ??
    brokenDependency(draft)
  );
}

function empty(draft: Draft, wave: Wave): Reason | undefined {
  const needed =
    draft.waves.slice(wave.index).some(({ members }) => members.length > 0) || draft.tracker.members.size === 0;
  if (wave.policy.allowEmpty || !needed || draft.skips(`EmptyWave ${wave.name}`)) return undefined;
  return because('EmptyWave', `wave ${wave.name} has no members; add one, or set allowEmpty`);
}

const isAwaited = ({ excused, held, trouble, failed }: Standing) => !excused && (held ?? (trouble && !failed));

/** Whether it waits for more than its wave's own progress, such as the fix that is on its way to a failed member. */
const waitsForMore = ({ held, wait }: Standing) =>
  held && wait?.reason !== 'MaxUpdate' && wait?.reason !== 'Releasing' && !isFailure(wait);

function unready(wave: Wave): Reason | undefined {
  const awaited = wave.lineup.where(isAwaited);
  const { wait } = awaited.find(waitsForMore) ?? {};
  if (wait) return wait.reason === 'SyncWindow' || wait.reason === 'Refused' ? named(awaited, wait) : wait;
  const first = awaited.find(({ held }) => !held) ?? awaited[0];
  if (!first) return undefined;
  const others = awaited.length > 1 ? `, and ${awaited.length - 1} more are not Ready` : '';
  return because(
    'NotReady',
    `waiting for ${first.name} in wave ${wave.name}: ${((first.held && first.wait) ?? first.trouble)?.message}${others}`,
  );
}

function named(members: Wave['members'], { reason, message }: Reason): Reason {
  return because(reason, `${naming(members.filter(({ wait }) => wait?.reason === reason))}: ${message}`);
}

const isBeingFixed: Test = ({ failed: down, held, wait }) => down && held && !isFailure(wait);

/** A failure for which a fix is on its way in does not halt. */
function failed(wave: Wave): Reason | undefined {
  return wave.lineup.where(isBeingFixed).length > 0 ? undefined : tooManyFailures(wave);
}

/** Why the waves after this one cannot go yet. */
function unpassed(draft: Draft, wave: Wave): Reason | undefined {
  if (wave.members.length === 0) return empty(draft, wave);
  // A wave that has failed is waiting for a fix, and any commit may be it.
  if (tooManyFailures(wave) ?? failedCheck(wave)) watchCommits(draft);
  const behind = catchUp(draft, wave);
  const waiting = failed(wave) ?? unready(wave);
  if (waiting ?? !draft.status.change) return waiting;
  const proving = unproven(draft, wave);
  return isFailure(proving) ? proving : (behind ?? proving ?? unsettled(draft) ?? unapplied(draft, wave.members));
}

/** Gives each wave its turn, up to the first that has not passed. */
function walk(draft: Draft, stop: Reason | undefined): Blocker | undefined {
  for (const wave of draft.waves) {
    if (stop) for (const standing of wave.lineup.where(isHeld)) standing.amend({ wait: standing.wait ?? stop });
    else releaseWave(draft, wave);
    const waiting = unpassed(draft, wave);
    if (!waiting) {
      const good = draft.status.rollback ? 0 : latestSyncThrough(draft, wave);
      if (good > wave.goodAt) {
        wave.state.goodAt = iso(good);
        draft.planAgain();
      }
      continue;
    }
    if (isFailure(waiting) && !draft.status.rollback) rollBackFailure(draft, wave, waiting);
    const later = draft.waves.slice(wave.index + 1);
    // The next wave can notice its part of a commit meanwhile.
    if (later[0]) catchUp(draft, later[0]);
    const wait = stop ?? because('WaitingForWave', `wave ${wave.name} has not passed: ${waiting.message}`);
    for (const each of later) each.wait = wait;
    return { ...(stop ?? waiting), wave };
  }
  return stop;
}

function beginChange(draft: Draft): void {
  const { status, waves, now } = draft;
  if (status.change ?? !(status.rollback ?? draft.some(isHeld))) return;
  status.change = { startedAt: iso(now), progressAt: iso(now) };
  if (!status.rollback) status.previousGoodAt = waves.at(-1)?.state.goodAt;
}

const isOwed: Test = ({ held, queued }) => held ?? queued === REASONS.Queued;

function endChange(draft: Draft): void {
  const { status, waves } = draft;
  if (draft.some(isOwed)) return;
  for (const wave of waves) noteMembers(wave);
  if (!status.change) return;
  status.change = status.skipped = status.fullPromotion = status.retriedAt = undefined;
  for (const { state } of waves) {
    state.promotedAt = undefined;
    // An excluded member catches up under the approval that its wave had.
    if (!status.exclusions) state.approval = undefined;
  }
  draft.planAgain();
}

/** What is left when every wave has passed. */
function leftOver(draft: Draft): Reason | undefined {
  const [first] = draft.unplaced;
  if (first) return because('NoWave', `${naming(draft.unplaced)}: ${first.wait?.message}`);
  return draft.waves.length === 0 ? because('NoMembers', 'no Application has this rollout in its label') : undefined;
}

const isHolding = ({ held, member }: Standing) => held ?? member.hold?.corrupt;

const holdOf = ({ tracked, held, trouble }: Standing, wait: Reason | undefined) => ({
  tracked,
  held: held ?? REASONS.SpecHeld,
  why: (held ? wait : trouble) ?? REASONS.Releasing,
});

/**
 * Decides what to do next for one rollout, from how things stand. Every wait has a reason. It changes nothing but the
 * roster in its memory, without which it would decide the same.
 */
export function plan(snapshot: Snapshot, now: number): Plan {
  if ((snapshot.rollout.status?.formatVersion ?? 0) > STATUS_FORMAT)
    throw new Error('the status was written by a newer release');
  const draft = new Draft(snapshot, now);
  placeMembers(draft);
  steer(draft);
  expire(draft);
  reviewBatch(draft);
  assessMembers(draft);
  beginChange(draft);
  keepRound(draft);
  findJoiners(draft);
  reviewGrants(draft);
  for (const wave of draft.waves) {
    wave.state.soakEndsAt = undefined;
    noteReadiness(draft, wave);
  }

  promoteApps(draft);
  const stop = stopped(draft);
  if (!stop) releaseJoiners(draft);
  const blocker: Blocker | undefined =
    walk(draft, stop ?? formBatch(draft)) ?? stillJoining(draft) ?? unfinishedParent(draft);
  if (!blocker || (blocker.reason === 'Paused' && !blocker.wave)) endChange(draft);
  tend(draft);
  nudge(draft);
  recheck(draft);
  report(draft, blocker ?? leftOver(draft));

  const awaited = {
    members: new Set(blocker?.wave?.lineup.where(isAwaited).map(({ tracked }) => tracked)),
    rationed: blocker?.wave?.policy.maxUpdate !== undefined,
  };
  const holds = () => [
    ...draft.waves.flatMap((wave) => wave.lineup.where(isHolding).map((each) => holdOf(each, waitOf(wave, each)))),
    ...draft.unplaced.filter(isHolding).map((each) => holdOf(each, each.wait)),
  ];
  const ask = roundToAsk(draft);
  const { status, memory, actions, reread, measure, demand, wakeAt } = draft;
  return { status, memory, actions, ask, reread, measure, demand, holds, awaited, wakeAt };
}

/** With no WaveRollout there is no order to follow, so whatever the members hold stays held. */
export function planWithoutRollout(
  { members, isMember }: Snapshot['tracker'],
  name: string,
  shard?: string,
): Plan['holds'] {
  const why = noRollout(name, shard);
  return () =>
    [...members.values()].flatMap((tracked) => {
      const held = heldOn(tracked.member, isMember);
      return held ? [{ tracked, held, why }] : [];
    });
}
