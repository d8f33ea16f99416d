import { formatDuration, parseDuration } from '../../api/duration.js';
import { mayMoveTogether } from '../argo/tracks.js';
import type { Draft, Wave } from './draft.js';
import type { Standing, Test } from './lineup.js';
import { BURST_GAP_MS } from './tracker.js';
import { because, naming, REASONS, type Reason } from './reasons.js';
import type { Answers, Round } from './snapshot.js';

const DEFAULT_SETTLE = '30s';
/** An owner writes its members one after another. Asking before it pauses would only have to be done again. */
const ASK_AFTER_MS = 50;
/** A watch that has been silent for longer may be dead without knowing it. */
const MAX_SILENCE_MS = 2000;
const IDLE_ROUND_MS = 30_000;
const SCOPES: readonly Round['scope'][] = ['commit', 'spec', 'all'];

const CATCHING_UP = because('Settling', "checking that Wavegate's view of the members is current");

const settleOf = ({ spec }: Draft) => parseDuration(spec.settle ?? DEFAULT_SETTLE);

const holdsCommit: Test = ({ held }) => held === REASONS.CommitHeld;
const holdsOtherThanCommit: Test = ({ held }) => held && held !== REASONS.CommitHeld;
const isBeingWritten: Test = ({ tracked }) => tracked.writing;

/** The owners' final answers in the present round. */
export function answersOf({ snapshot: { answers }, memory: { round } }: Draft): Answers | undefined {
  return answers && answers.round === round?.startedAt && !answers.waiting ? answers : undefined;
}

export function startRound(draft: Draft, scope: Round['scope'], overtaken = 0): void {
  const owed = answersOf(draft) ? undefined : draft.memory.round?.scope;
  draft.memory.round = {
    startedAt: draft.now,
    scope: owed && SCOPES.indexOf(owed) > SCOPES.indexOf(scope) ? owed : scope,
    heads: new Map(draft.tracker.heads),
    overtaken,
  };
  draft.planAgain();
}

/**
 * Keeps a round going while a change is under way. Any new or changed hold voids what the last one learnt: otherwise
 * a revert that reaches the first wave first would let the bad change out to the second.
 */
export function keepRound(draft: Draft): void {
  const { memory, tracker, snapshot, status } = draft;
  if (!status.change && !memory.recheck) memory.round = undefined;
  else if (!memory.round) {
    const resumed = Date.parse(status.change?.startedAt ?? '') < snapshot.trustedSince;
    const specs = draft.some(holdsOtherThanCommit);
    startRound(draft, resumed || !status.change ? 'all' : specs ? 'spec' : 'commit');
  } else if (memory.round.startedAt < snapshot.trustedSince) startRound(draft, 'all');
  else if (memory.round.startedAt < tracker.changedAt) startRound(draft, 'spec');
  // A commit that is noticed just after the specs that came with it is part of the same change.
  else if (
    memory.round.scope === 'spec' &&
    !memory.round.idle &&
    !memory.able &&
    memory.round.startedAt < tracker.committedAt
  ) {
    if (draft.some(holdsCommit)) watchCommits(draft);
  }
}

/** Starts a round if a commit has arrived since the last one began, and that was before a time. */
function followCommits(draft: Draft, before: number): void {
  const startedAt = draft.memory.round?.startedAt ?? Infinity;
  if (startedAt < before && startedAt < draft.tracker.committedAt) startRound(draft, 'commit');
}

/** Shows new commits to a rollout that cannot go on as it is, without refreshing it endlessly on a busy repository. */
export function watchCommits(draft: Draft): void {
  const { round } = draft.memory;
  if (!round || round.startedAt >= draft.tracker.committedAt) return;
  if (!round.idle || draft.reached(round.startedAt + IDLE_ROUND_MS)) {
    startRound(draft, 'commit');
    draft.memory.round &&= { ...draft.memory.round, idle: true };
  }
}

/** Commits that arrived while something waited for its turn are part of it. Those that arrive from now on are not. */
export function beginTurn(draft: Draft, turn: string): void {
  const { memory } = draft;
  if (memory.able?.turn !== turn) memory.able = { turn, since: draft.now };
  followCommits(draft, memory.able.since);
}

export function roundToAsk(draft: Draft): Round | undefined {
  const { changedAt, burstAt } = draft.tracker;
  // An owner that has been writing for long is slow or has much to write, and makes longer pauses.
  const pause = Math.min(
    ASK_AFTER_MS + (changedAt - burstAt) / 5,
    BURST_GAP_MS,
    Math.max(ASK_AFTER_MS, settleOf(draft)),
  );
  return draft.reached(changedAt + pause) ? draft.memory.round : undefined;
}

/** Makes sure that the cache has shown a write that Wavegate sent after a time, by refreshing a member if need be. */
export function lagging(draft: Draft, time: number): Reason | undefined {
  const { tracker, now } = draft;
  if (tracker.caughtUpAt >= time && now - tracker.heardAt <= MAX_SILENCE_MS) return undefined;
  if (draft.actions.length === 0 && !draft.some(isBeingWritten)) {
    const idle = draft.filter(({ member, tracked }) => !member.refreshing && !tracked.refused);
    const probe = idle.find(({ held }) => held) ?? idle[0];
    if (probe) draft.refresh(probe);
    else draft.reached(now + MAX_SILENCE_MS);
  }
  return CATCHING_UP;
}

export function unanswered(draft: Draft): Reason | undefined {
  const answers = answersOf(draft);
  if (answers) return draft.tracker.caughtUpAt >= answers.asOf ? undefined : lagging(draft, answers.asOf);
  const { answers: partial } = draft.snapshot;
  const waiting = partial?.round === draft.memory.round?.startedAt ? partial?.waiting : undefined;
  return because('Settling', waiting ?? "asking the members' owners whether more is coming");
}

/** The one wait that rests on time: for writers that cannot be asked. */
export function unquiet(draft: Draft, sameRoot: boolean): Reason | undefined {
  const { changedAt, directAt } = draft.tracker;
  const settle = settleOf(draft);
  if (draft.reached((sameRoot ? directAt : changedAt) + settle)) return undefined;
  return because(
    'Settling',
    `waiting for ${formatDuration(settle)} without another write, because no one owner writes every member`,
  );
}

/** Why it is not yet known that the members have nothing more coming. */
export function unsettled(draft: Draft): Reason | undefined {
  if (draft.skips('Settling')) return undefined;
  return unanswered(draft) ?? unquiet(draft, !!answersOf(draft)?.root);
}

export function unfinishedParent(draft: Draft): Reason | undefined {
  const parent = answersOf(draft)?.unfinished;
  return parent && !draft.skips('Settling')
    ? because('Settling', `the Application ${parent} has more children to apply`)
    : undefined;
}

export function unapplied(draft: Draft, members: readonly Standing[]): Reason | undefined {
  const names = answersOf(draft)?.unapplied;
  const pending = names?.size ? members.filter(({ name, excused }) => names.has(name) && !excused) : [];
  if (pending.length === 0 || draft.skips('Unapplied')) return undefined;
  return because('Unapplied', `the parent of ${naming(pending)} has a change for it that it has not applied`);
}

/** Whether a parent wrote the member's held spec long enough ago to have seen a revert since. A fix does not wait for that. */
export function mayBeReverted(draft: Draft, { member, tracked, failed }: Standing): boolean {
  return (
    !failed && !!member.hold?.fromParent && draft.now - tracked.rewrittenAt > MAX_SILENCE_MS && !draft.skips('Settling')
  );
}

/**
 * Has the parents above a member read again, unless that was done just now and in this turn. Parents are not watched,
 * and one that has seen a revert may write it late, or not at all.
 */
export function rereadsParents(draft: Draft, { name }: Standing): boolean {
  const since = draft.memory.able?.since ?? draft.now;
  const readings = draft.skips('Settling') ? [] : (answersOf(draft)?.readingsAbove?.(name) ?? []);
  const stale = readings.filter(({ startedAt, endedAt }) => startedAt < since || draft.now - endedAt > MAX_SILENCE_MS);
  for (const { parent } of stale) draft.reread.add(parent);
  return stale.length > 0;
}

/** Whether there may be a commit, seen by someone else before the round began, that the member has not looked at. */
function isBehind({ member, tracked, held }: Standing, round?: Round, answers?: Answers): boolean {
  // Releasing a spec makes Argo CD look anyway.
  if (!round || held === REASONS.SpecHeld || member.revisions.length === 0) return false;
  const lookedAt = Math.max(tracked.refreshedAt, tracked.movedAt);
  const owners = answers?.tracks ?? [];
  return member.tracks.some((track, index) => {
    const [revision, head] = [member.revisions[index], round.heads.get(track.id)];
    if (revision === track.ref) return false;
    if (head && head.revision !== revision && lookedAt < head.seenAt) return true;
    if (tracked.refreshedAt >= round.startedAt) return false;
    return owners.some((owner) => owner.revision !== revision && mayMoveTogether(owner.track, track));
  });
}

const thoseBehind = (members: readonly Standing[], round?: Round, answers?: Answers) =>
  members.filter((each) => !each.excused && isBehind(each, round, answers));

/** Refreshes a member, or those of a wave, if they are behind: members notice a commit minutes apart. */
export function catchUp(draft: Draft, whom: Wave | Standing): Reason | undefined {
  const known = [draft.memory.round, answersOf(draft)] as const;
  const behind = 'members' in whom ? whom.lineup.derive(thoseBehind, ...known) : thoseBehind([whom], ...known);
  for (const each of behind) draft.refresh(each);
  return behind.length ? because('Refreshing', `waiting for Argo CD to refresh ${naming(behind)}`) : undefined;
}
