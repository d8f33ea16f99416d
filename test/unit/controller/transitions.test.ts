import { expect, test } from 'vitest';
import type { RolloutStatus, WaveStatus } from '../../../api/rollout-status.js';
import { Transitions } from '../../../webhook/controller/transitions.js';

const AT = '2030-01-01T00:00:00.000Z';
const COUNTS = { members: 1, ready: 0, held: 0, updating: 0, failed: 0, excluded: 0 };

const waves = (digest?: string): WaveStatus[] => [
  { name: 'canary', phase: 'Ready', ...COUNTS },
  { name: 'prod', phase: 'Waiting', ...COUNTS, pending: digest ? { digest } : undefined },
];
const COMPLETE: RolloutStatus = { phase: 'Complete', reason: 'Complete', waves: waves() };

function waiting(wave: string, reason: string, rest: RolloutStatus = {}): RolloutStatus {
  return { phase: 'Progressing', wave, reason, change: { startedAt: AT, progressAt: AT }, waves: waves('b'), ...rest };
}

/** The Events' reasons for a rollout that starts at rest and goes through these statuses. */
function told(...statuses: RolloutStatus[]): string[] {
  const transitions = new Transitions();
  return statuses.flatMap((status, index) =>
    transitions.between(statuses[index - 1] ?? COMPLETE, status).map(({ reason }) => reason),
  );
}

const [CANARY, APPROVAL] = [waiting('canary', 'NotReady'), waiting('prod', 'NeedsApproval')];

test('looking again for changes repeats nothing', () => {
  const recheck = waiting('canary', 'Settling');
  expect(told(recheck, CANARY, recheck, APPROVAL, recheck, APPROVAL, recheck, COMPLETE)).toEqual([
    'Started',
    'WavePassed',
    'NeedsApproval',
    'WavePassed',
    'Finished',
  ]);
  const halted = waiting('prod', 'MembersFailed', { phase: 'Halted' });
  expect(told(halted, recheck, halted)).toEqual(['Started', 'Halted']);
});

test('a newer change asks for approval again', () => {
  const newer = { waves: waves('c') };
  const statuses = [APPROVAL, waiting('canary', 'Settling', newer), { ...APPROVAL, ...newer }];
  expect(told(...statuses).filter((reason) => reason === 'NeedsApproval')).toHaveLength(2);
});

test('a rollback is not announced as a change, and the change that ends it is', () => {
  const rollback = { at: AT, to: AT, cause: 'it was asked for', rejected: { digest: '', members: '' } };
  const back = (phase: 'RollingBack' | 'RolledBack') => waiting('canary', phase, { phase, rollback });
  expect(told(back('RollingBack'), back('RolledBack'), CANARY)).toEqual(['RollingBack', 'RolledBack', 'Started']);
});

test('a stall is notified once', () => {
  const conditions = [{ type: 'Stalled', status: 'True', reason: '', message: '', lastTransitionTime: AT } as const];
  const stalled = { ...CANARY, message: 'waiting for a', conditions };
  const transitions = new Transitions();
  expect(transitions.between(CANARY, stalled)).toEqual([
    { type: 'Warning', reason: 'Stalled', message: 'waiting for a', notification: 'stalled' },
  ]);
  expect(transitions.between(stalled, stalled)).toEqual([]);
});
