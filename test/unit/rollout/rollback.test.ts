import { expect, test } from 'vitest';
import type { World } from '../model/world.js';
import { declare, manifest } from '../model/writers.js';
import { changeAll, commits, commitToAll, deployed, MINUTE, named, specs, steer } from './stories.js';

const phase = (world: World) => world.controller.status.phase;

test.each<[string, (world: World) => void]>([
  ['promoting a member', (world) => world.controller.send({ verb: 'promote', app: 'w0-0' })],
  [
    'a manual sync',
    ({ api }) => {
      const app = api.get('w0-0');
      const operation = { sync: { source: app.spec.source, revision: 'r0' }, initiatedBy: { username: 'operator' } };
      api.write({ ...app, operation }, { user: 'operator' });
    },
  ],
  [
    'deleting the member that was rolled back',
    (world) => {
      world.api.objects.delete('w0-0');
      world.controller.restart(true);
    },
  ],
])('%s does not end a rollback', (_, act) => {
  const world = deployed([1, 1], { waves: named({ soak: '5m', allowEmpty: true }, {}) });
  commitToAll(world);
  steer(world, { verb: 'rollback' });
  act(world);
  world.run(3000, 10 * MINUTE);
  expect([phase(world), commits(world)[1]]).toEqual(['RolledBack', 0]);
});

test("a change that starts in the second of the last wave's last good sync is rolled back in the first wave too", () => {
  const world = deployed([1, 1], { onFailure: 'Rollback', waves: named({ soak: '2s' }, {}) });
  world.stepMs = 2;
  changeAll(world);
  world.specs.change(['w0-0']);
  world.specs.change(['w1-0'], true);
  world.run(3000, 5 * MINUTE);
  expect([phase(world), specs(world)]).toEqual(['RolledBack', [1, 1]]);
});

test('a member that is still rolled back takes no place from the fix for one that has failed since', () => {
  const world = deployed([2], { defaults: { maxUpdate: 1 } });
  changeAll(world);
  steer(world, { verb: 'rollback' });
  changeAll(world, MINUTE, true);
  expect(phase(world)).toBe('Halted');
  changeAll(world);
  expect([phase(world), specs(world)]).toEqual(['Complete', [3, 3]]);
});

test('a change that was rolled back is not the good state of the next rollback', () => {
  const world = deployed([1, 1], { onFailure: 'Rollback' });
  changeAll(world);
  steer(world, { verb: 'rollback' });
  changeAll(world, 5 * MINUTE, true);
  expect([phase(world), specs(world)]).toEqual(['RolledBack', [0, 0]]);
});

test('the first write of a revert does not send the bad spec to the rest of the wave again', () => {
  const world = deployed([2, 1], { onFailure: 'Rollback' }, 'kubectl');
  changeAll(world, 5 * MINUTE, true);
  declare(world.api, 'kubectl', manifest('w0-0', 'wave0', 0));
  world.run(200, 1000);
  expect(specs(world)).toEqual([0, 0, 0]);
});

test('a fix that arrives while rolling back is admitted', () => {
  const world = deployed([1, 1], {});
  changeAll(world);
  world.controller.send({ verb: 'rollback' });
  while (!world.controller.status.rollback) world.run(1);
  world.specs.change(['w0-0']);
  world.run(3000, 30 * MINUTE);
  expect([phase(world), specs(world)]).toEqual(['Complete', [2, 1]]);
});

test('discard works on a rollout that is rolled back', () => {
  const world = deployed([1, 1], { onFailure: 'Rollback' });
  changeAll(world, 5 * MINUTE, true);
  steer(world, { verb: 'discard' });
  expect([phase(world), world.controller.status.waves?.[1]?.held]).toEqual(['RolledBack', 0]);
});

test('under Finish, a rollback leaves the batches that have completed', () => {
  const world = deployed([1, 1], { onNewChange: 'Finish', waves: named({ soak: '5m' }, {}) });
  for (let change = 0; change < 4; change++) changeAll(world, 4 * MINUTE);
  const [ahead = 0, completed = 0] = specs(world);
  expect(ahead).toBeGreaterThan(completed);
  expect(completed).toBeGreaterThan(0);
  steer(world, { verb: 'rollback' });
  expect(specs(world)).toEqual([completed, completed]);
});
