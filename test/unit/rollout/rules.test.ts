import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { rolloutStatus, STATUS_FORMAT } from '../../../api/rollout-status.js';
import type { World } from '../model/world.js';
import { deployed, MINUTE, named, specs } from './stories.js';

const condition = (world: World, type: string) =>
  world.controller.status.conditions?.find((each) => each.type === type)?.status;

test('thirty minutes without progress stall a rollout, and progress ends that', () => {
  const world = deployed([1, 1], { waves: named({}, { approval: true }) });
  world.specs.change(world.names);
  world.run(1000, 29 * MINUTE);
  expect(condition(world, 'Stalled')).toBe('False');
  world.run(1000, 2 * MINUTE);
  expect(condition(world, 'Stalled')).toBe('True');
  world.approve();
  world.run(1000);
  expect([specs(world), condition(world, 'Stalled'), condition(world, 'Ready')]).toEqual([[1, 1], 'False', 'True']);
});

test('a soak of an hour is no stall, and a restart does not shorten it', () => {
  const world = deployed([1, 1], { waves: named({ soak: '1h' }, {}) });
  world.specs.change(world.names);
  world.run(1000, 45 * MINUTE);
  world.controller.restart(true);
  world.run(1000, 14 * MINUTE);
  expect([specs(world), world.controller.status.reason, condition(world, 'Stalled')]).toEqual([
    [1, 0],
    'Soaking',
    'False',
  ]);
  world.run(1000, 2 * MINUTE);
  expect(specs(world)).toEqual([1, 1]);
});

test('the status is as small for two hundred members as for twenty', () => {
  const sizeWith = (members: number) => {
    const world = deployed([members / 2, members / 2], {});
    world.controller.send({ verb: 'pause' });
    world.run(10);
    world.specs.change(world.names);
    world.run(100_000);
    expect(world.controller.status.waves?.map(({ held }) => held)).toEqual([members / 2, members / 2]);
    return JSON.stringify(world.controller.status).length;
  };
  expect(sizeWith(200)).toBeLessThan(sizeWith(20) * 1.05);
}, 120_000);

test('an approval cannot name a commit that was never shown', () => {
  const world = deployed([1], { waves: named({ approval: true }) });
  world.git.change(world.names);
  world.poll();
  world.run(1000);
  const { digest = '', revisions = {} } = world.controller.status.waves?.[0]?.pending ?? {};
  const forged = Object.fromEntries(Object.keys(revisions).map((track) => [track, 'r99']));
  world.controller.send({ verb: 'approve', wave: 'wave0', change: { digest, revisions: forged } });
  world.run(1000);
  expect(world.controller.status.commands?.at(-1)).toMatchObject({ verb: 'approve', ok: false });
  expect(world.running['w0-0']?.git).toBe(0);
});

test('promote does not skip a later wait than the one that was shown', () => {
  const world = deployed([1, 1], { waves: named({ soak: '5m' }, { approval: true }) });
  world.specs.change(world.names);
  world.run(1000, MINUTE);
  const { since } = world.controller.status;
  world.run(1000, 10 * MINUTE);
  world.controller.send({ verb: 'promote', since });
  world.run(1000);
  expect([specs(world), world.controller.status.commands?.at(-1)?.ok]).toEqual([[1, 0], false]);
});

test('a discarded change stays rejected while it is sent again, until retry', () => {
  const world = deployed([1, 1], {});
  world.controller.send({ verb: 'pause' });
  world.run(10);
  world.specs.change(world.names);
  world.run(1000);
  world.controller.send({ verb: 'discard' });
  world.controller.send({ verb: 'resume' });
  world.run(1000);
  expect([specs(world), world.controller.status.phase]).toEqual([[0, 0], 'Complete']);
  world.controller.send({ verb: 'retry' });
  world.run(1000);
  expect(specs(world)).toEqual([1, 1]);
});

test('a status of format 1 is read whole', () => {
  const stored: unknown = JSON.parse(readFileSync(new URL('fixtures/status-v1.json', import.meta.url), 'utf8'));
  expect(rolloutStatus.parse(stored)).toEqual(stored);
  const world = deployed([1, 1], {});
  world.controller.status = rolloutStatus.parse(stored);
  world.specs.change(world.names);
  world.run(1000);
  expect([specs(world), world.controller.status.paused?.by]).toEqual([[0, 0], 'operator']);
});

test('a status from a newer release is left alone, and nothing is released', () => {
  const world = deployed([1], {});
  world.controller.status.formatVersion = STATUS_FORMAT + 1;
  world.specs.change(world.names);
  expect(() => world.run(1000)).toThrow('newer release');
  expect(specs(world)).toEqual([0]);
});
