import { expect, test } from 'vitest';
import type { RolloutStatus } from '../../../api/rollout-status.js';
import { explain } from '../../../operator/explain.js';
import { sight } from '../../../operator/sighting.js';
import type { Application } from '../../../webhook/argo/application.js';
import { ago, BEHIND, holding, memberOf, NEW, rolloutWith, waveStatus } from './fixtures.js';

const explained = (app: Application, status?: RolloutStatus) => explain(sight(app), rolloutWith(status), () => false);
const soaking = { wave: 'canary', reason: 'Soaking', message: 'soaking' };

test('a held member is blocked by the wave in front, since that wait began', () => {
  expect(explained(holding(memberOf('a', 'prod')), soaking)).toMatchObject({
    state: 'Held',
    blocker: soaking,
    since: ago(90),
  });
  expect(explained(memberOf('a', 'prod', BEHIND), soaking)).toMatchObject({
    held: { reason: 'CommitHeld' },
    trouble: undefined,
  });
  expect(explained(memberOf('a', 'prod'), soaking)).toMatchObject({ state: 'Ready', since: undefined });
});

test("in its own wave's turn, a member has its own reason", () => {
  const blockers = [{ name: 'a', reason: 'MaxUpdate', message: 'a change to its spec is held: no place' }];
  const status = { wave: 'prod', reason: 'NotReady', waves: [waveStatus('prod', { blockers })] };
  expect(explained(holding(memberOf('a', 'prod')), status).blocker).toEqual({
    reason: 'MaxUpdate',
    message: 'no place',
    wave: 'prod',
  });
});

test('a status that is behind is not passed off as the reason', () => {
  const app = holding(memberOf('a', 'prod'));
  expect(explained(app, { phase: 'Complete' }).blocker?.reason).toBe('Unseen');
  expect(explained(app, { ...soaking, observedGeneration: 0 }).blocker?.reason).toBe('Unobserved');
});

test('a member with no wave or no rollout says so', () => {
  expect(explained(memberOf('a', 'prd'))).toMatchObject({ state: 'Unplaced', blocker: { reason: 'NoWave' } });
  expect(explain(sight(memberOf('a', 'prod')), undefined, () => false).blocker?.reason).toBe('NoRollout');
});

test('failed, excluded and discarded members are told apart', () => {
  const degraded = memberOf('a', 'prod', { health: { status: 'Degraded', lastTransitionTime: ago(30) } });
  expect(explained(degraded)).toMatchObject({ state: 'Failed', since: ago(30) });
  expect(explained(degraded, { exclusions: [{ app: 'a', by: 'admin', reason: 'down', until: ago(-60) }] }).state).toBe(
    'Excluded',
  );
  expect(explained(holding(memberOf('a', 'prod'), 'tag: v2', { discarded: true })).state).toBe('Discarded');
  expect(explained(memberOf('a', 'prod', BEHIND), { discardedRevisions: [NEW] }).state).toBe('Discarded');
});
