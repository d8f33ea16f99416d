import type { RolloutStatus } from '../../api/rollout-status.js';

export interface Transition {
  readonly type: 'Normal' | 'Warning';
  readonly reason: string;
  readonly message: string;
  /** Set for those that people are notified of. */
  readonly notification?: 'started' | 'needs approval' | 'stalled' | 'halted' | 'rolled back' | 'finished';
}

const COMMAND_REASONS: Record<string, string> = {
  pause: 'Paused',
  resume: 'Resumed',
  approve: 'Approved',
  promote: 'Promoted',
  discard: 'Discarded',
  rollback: 'RollbackRequested',
  retry: 'Retried',
  exclude: 'Excluded',
  include: 'Included',
};

/** Waits that only a change of configuration ends. */
const MISTAKES = new Set([
  'NoWave',
  'EmptyWave',
  'ParentAfterChild',
  'DependencyCycle',
  'MissingDependency',
  'SplitAcrossShards',
]);

/** Waits in which Wavegate only makes sure of what it knows, as it does after a restart and for `wavegate wait`. */
const RECHECKS = new Set(['Settling', 'Refreshing']);

const holds = (status: RolloutStatus, type: string) =>
  status.conditions?.some((each) => each.type === type && each.status === 'True');
const isUnderWay = ({ change, phase }: RolloutStatus) => !!change && phase !== 'Complete';
const waveNamed = ({ waves }: RolloutStatus, name: string | undefined) => waves?.find((each) => each.name === name);

/** Where a wave comes in the order. With no name, that is after the last. */
const position = ({ waves = [] }: RolloutStatus, name: string | undefined) =>
  name === undefined ? waves.length : waves.findIndex((each) => each.name === name);

function* commandsDone(before: RolloutStatus, after: RolloutStatus): Generator<Transition> {
  for (const { id, verb, by, ok, message } of after.commands ?? []) {
    const reason = COMMAND_REASONS[verb];
    if (ok && reason && !before.commands?.some((each) => each.id === id))
      yield { type: 'Normal', reason, message: `${by}: ${message}` };
  }
}

/** A rollback is not a change of anyone's, but what ends one is. */
function hasStarted(before: RolloutStatus, { change, rollback }: RolloutStatus): boolean {
  return !!change && !rollback && (change.startedAt !== before.change?.startedAt || !!before.rollback);
}

function* wavesPassed(before: RolloutStatus, after: RolloutStatus): Generator<Transition> {
  const from = position(after, before.wave);
  if (!isUnderWay(before) || from < 0 || before.rollback || after.rollback) return;
  for (const { name, failed, blockers = [] } of after.waves?.slice(from, position(after, after.wave)) ?? []) {
    const names = blockers.slice(0, failed).map((each) => each.name);
    const listed = `${names.join(', ')}${failed > names.length ? ' and others' : ''}`;
    yield failed === 0
      ? { type: 'Normal', reason: 'WavePassed', message: `Wave ${name} has passed` }
      : {
          type: 'Warning',
          reason: 'FailuresTolerated',
          message: `Wave ${name} has passed with ${failed} failed: ${listed}`,
        };
  }
}

function* progress(before: RolloutStatus, after: RolloutStatus): Generator<Transition> {
  const { phase, wave, reason = '', message = '' } = after;
  if (hasStarted(before, after))
    yield { type: 'Normal', reason: 'Started', message: 'A change is rolling out', notification: 'started' };
  yield* wavesPassed(before, after);
  if (reason === 'NeedsApproval' && (before.reason !== reason || before.wave !== wave))
    yield { type: 'Normal', reason, message, notification: 'needs approval' };
  if (MISTAKES.has(reason) && before.reason !== reason) yield { type: 'Warning', reason, message };
  if (phase !== before.phase) {
    if (phase === 'Halted') yield { type: 'Warning', reason: phase, message, notification: after.change && 'halted' };
    if (phase === 'RollingBack') yield { type: 'Warning', reason: phase, message };
    if (phase === 'RolledBack') yield { type: 'Warning', reason: phase, message, notification: 'rolled back' };
  }
  if (isUnderWay(before) && !isUnderWay(after))
    yield { type: 'Normal', reason: 'Finished', message, notification: 'finished' };
}

/** The rollout has gone back to look again, and nothing says that it will not return to where it was. */
function isRechecking(before: RolloutStatus, after: RolloutStatus): boolean {
  const [was, is] = [waveNamed(before, before.wave), waveNamed(after, before.wave)];
  return (
    RECHECKS.has(after.reason ?? '') &&
    !hasStarted(before, after) &&
    position(after, after.wave) <= position(after, before.wave) &&
    was?.pending?.digest === is?.pending?.digest
  );
}

/** Tells what happens to one rollout, each thing once. */
export class Transitions {
  /** The status that a recheck has interrupted. Returning to it is no news. */
  #interrupted?: RolloutStatus;

  between(before: RolloutStatus, after: RolloutStatus): Transition[] {
    const known = this.#interrupted ?? before;
    this.#interrupted = isRechecking(known, after) ? known : undefined;
    const found = [...commandsDone(before, after), ...(this.#interrupted ? [] : progress(known, after))];
    if (holds(after, 'Stalled') && !holds(before, 'Stalled'))
      found.push({ type: 'Warning', reason: 'Stalled', message: after.message ?? '', notification: 'stalled' });
    return found;
  }
}
