import { expect, test } from 'vitest';
import { World } from '../model/world.js';
import { changeAll, deployed, MINUTE, named, specs } from './stories.js';

const FINISH = { onNewChange: 'Finish', waves: named({ soak: '10m' }, {}, {}) } as const;

test('a batch reaches every wave ahead of a newer spec, also across a restart', () => {
  const world = deployed([1, 1, 1], FINISH);
  // The version after an odd one removes a field that it added, which would be a revert.
  world.specs.change([]);
  changeAll(world);
  changeAll(world);
  world.controller.restart(true);
  world.run(3000, 12 * MINUTE);
  expect(specs(world)).toEqual([3, 2, 2]);
});

test('a batch gives way to a revert that leaves one member nothing to hold', () => {
  const world = deployed([1, 1, 1], FINISH);
  world.specs.change(['w0-0', 'w2-0']);
  changeAll(world);
  world.specs.revert();
  world.run(3000, 12 * MINUTE);
  expect(specs(world)).toEqual([1, 0, 1]);
});

test('one approval delivers the fix for a failed member, and the rest of its wave', () => {
  const world = deployed([3], { onNewChange: 'Finish', waves: named({ approval: true, maxUpdate: 1 }) });
  for (const bad of [true, false]) {
    changeAll(world, MINUTE, bad);
    world.approve();
    world.run(3000);
  }
  expect(specs(world)).toEqual([2, 2, 2]);
});

test('a new member is not deployed on a spec that a revert left it, before the first wave has run that', () => {
  const world = new World({ sizes: [1, 1, 1], writer: 'applicationSet', spec: FINISH, seed: 7 });
  world.controller.send({ verb: 'pause' });
  world.run(3000);
  changeAll(world);
  world.controller.send({ verb: 'resume' });
  world.run(3000);
  expect(specs(world)).toEqual([1, undefined, undefined]);

  world.specs.revert();
  world.run(3000, 30 * MINUTE);
  expect(specs(world)).toEqual([0, 0, 0]);
});
