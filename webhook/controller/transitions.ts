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

const holds = (status: RolloutStatus, type: string) =>
  status.conditions?.some((each) => each.type === type && each.status === 'True');
const isUnderWay = ({ change, phase }: RolloutStatus) => !!change && phase !== 'Complete';

/** What happened between two statuses of a rollout. */
export function* transitions(before: RolloutStatus, after: RolloutStatus): Generator<Transition> {
  const { phase, reason = '', message = '' } = after;
  for (const { id, verb, by, ok, message: result } of after.commands ?? []) {
    const done = COMMAND_REASONS[verb];
    if (ok && done && !before.commands?.some((each) => each.id === id))
      yield { type: 'Normal', reason: done, message: `${by}: ${result}` };
  }
  if (after.change && after.change.startedAt !== before.change?.startedAt) {
    yield { type: 'Normal', reason: 'Started', message: 'A change is rolling out', notification: 'started' };
  }
  const order = after.waves?.map(({ name }) => name) ?? [];
  const passed =
    isUnderWay(before) && before.wave
      ? after.waves?.slice(order.indexOf(before.wave), after.wave ? order.indexOf(after.wave) : undefined)
      : [];
  for (const { name, failed, blockers = [] } of after.rollback ? [] : (passed ?? [])) {
    const names = blockers.slice(0, failed).map((each) => each.name);
    if (failed === 0) yield { type: 'Normal', reason: 'WavePassed', message: `Wave ${name} has passed` };
    else
      yield {
        type: 'Warning',
        reason: 'FailuresTolerated',
        message: `Wave ${name} has passed with ${failed} failed: ${names.join(', ')}`,
      };
  }
  if (reason === 'NeedsApproval' && (before.reason !== reason || before.wave !== after.wave)) {
    yield { type: 'Normal', reason, message, notification: 'needs approval' };
  }
  if (MISTAKES.has(reason) && before.reason !== reason) yield { type: 'Warning', reason, message };
  if (holds(after, 'Stalled') && !holds(before, 'Stalled'))
    yield { type: 'Warning', reason: 'Stalled', message, notification: 'stalled' };
  if (phase !== before.phase) {
    if (phase === 'Halted') yield { type: 'Warning', reason: phase, message, notification: after.change && 'halted' };
    if (phase === 'RollingBack') yield { type: 'Warning', reason: phase, message };
    if (phase === 'RolledBack') yield { type: 'Warning', reason: phase, message, notification: 'rolled back' };
  }
  if (isUnderWay(before) && !isUnderWay(after))
    yield { type: 'Normal', reason: 'Finished', message, notification: 'finished' };
}
