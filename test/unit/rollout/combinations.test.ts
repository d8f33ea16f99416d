import { expect, test } from 'vitest';
import { heldDigest, project } from '../../../webhook/rollout/member.js';
import type { Measurement } from '../../../webhook/rollout/snapshot.js';
import type { World } from '../model/world.js';
import { declare, manifest } from '../model/writers.js';
import { changeAll, commits, commitToAll, deployed, MINUTE, named, specs, steer } from './stories.js';

const INCOMPLETE = { summaryOf: () => ({ dependsOn: [], complete: false, checkedAt: 0 }) };

function discardCommit(world: World): void {
  steer(world, { verb: 'pause' });
  commitToAll(world);
  steer(world, { verb: 'discard' });
  steer(world, { verb: 'resume' });
}

function addMember(world: World): void {
  declare(world.api, 'applicationSet', manifest('new', 'wave1', 0));
  world.run(2000);
}

test.each(['Restart', 'Finish'] as const)(
  'under %s, a discarded commit does not ride on a later spec change',
  (onNewChange) => {
    const world = deployed([1, 1], { onNewChange });
    discardCommit(world);
    changeAll(world);
    expect([specs(world), commits(world)]).toEqual([
      [1, 1],
      [0, 0],
    ]);
  },
);

test('a new member is not given a discarded commit', () => {
  const world = deployed([1, 1], {});
  discardCommit(world);
  addMember(world);
  expect(world.running.new).toBeUndefined();
});

test('a new member waits for the rollouts that its own depends on', () => {
  const world = deployed([1, 1], { dependsOn: ['platform'] });
  world.controller.extras = INCOMPLETE;
  addMember(world);
  expect(world.running.new).toBeUndefined();
});

test('a wait that was skipped for one commit applies to the next', () => {
  const world = deployed([1, 1], { dependsOn: ['platform'], waves: named({ soak: '5m' }, {}) });
  world.controller.extras = INCOMPLETE;
  commitToAll(world);
  steer(world, { verb: 'promote' });
  commitToAll(world, 10 * MINUTE);
  expect([commits(world), world.controller.status.reason]).toEqual([[1, 0], 'Dependency']);
});

test('under Finish, an approval of one batch does not release another', () => {
  const world = deployed([1, 1], { onNewChange: 'Finish', waves: named({}, { approval: true }) });
  commitToAll(world);
  const change = world.controller.status.waves![1]!.pending!;
  world.git.revert();
  world.poll();
  world.run(2000);
  commitToAll(world);
  steer(world, { verb: 'approve', wave: 'wave1', change });
  expect([commits(world), world.controller.status.commands?.at(-1)?.ok]).toEqual([[2, 0], false]);
});

test('under Finish, an excluded member catches up', () => {
  const world = deployed([1, 2], { onNewChange: 'Finish' });
  steer(world, { verb: 'exclude', app: 'w1-1', reason: 'outage', until: '2040-01-01T00:00:00Z' });
  world.specs.change(['w1-1']);
  world.run(1000);
  expect(specs(world)).toEqual([0, 0, 1]);
});

test('after a failed check, retry soaks again in full', () => {
  const world = deployed([1, 1], {
    waves: named({ soak: '20m', checks: [{ name: 'errors', query: 'q', max: 1 }] }, {}),
  });
  const measurements = new Map<string, Measurement>();
  world.controller.extras = { measurements };
  const measureFor = (minutes: number, value: number) => {
    for (const end = world.now() + minutes * MINUTE; world.now() < end; world.wait(5000)) {
      world.run(300, 5000);
      if (world.controller.measured.length > 0)
        measurements.set('wave0/errors', { startedAt: world.now(), values: [value] });
      world.controller.wakeAt = 0;
    }
  };
  world.specs.change(world.names);
  measureFor(25, 5);
  expect(world.controller.status.reason).toBe('CheckFailed');
  world.controller.send({ verb: 'retry' });
  measureFor(18, 0);
  expect(specs(world)).toEqual([1, 0]);
  measureFor(4, 0);
  expect(specs(world)).toEqual([1, 1]);
});

test('a discard of what was shown drops that from every wave, and no edit that has come since', () => {
  const world = deployed([1, 1], {});
  const shown = () => heldDigest(world.names.map((name) => project(world.api.get(name))));
  const edits = () => world.names.map((name) => world.running[name]?.edit);
  const editWhilePaused = () => {
    steer(world, { verb: 'pause' });
    world.editAll();
    world.run(3000);
  };
  editWhilePaused();
  const outdated = shown();
  editWhilePaused();
  steer(world, { verb: 'discard', forget: true, shown: outdated });
  expect(world.controller.status.commands?.at(-1)).toMatchObject({ verb: 'discard', ok: false });
  steer(world, { verb: 'resume' });
  expect(edits()).toEqual([2, 2]);

  editWhilePaused();
  steer(world, { verb: 'discard', forget: true, shown: shown() });
  expect(shown()).toBe(heldDigest([]));
  steer(world, { verb: 'resume' });
  expect(edits()).toEqual([2, 2]);
});
