import { expect, test } from 'vitest';
import { changeAll, deployed, MINUTE, named, specs, steer } from './stories.js';

test('a wave that has soaked is followed only once the parent has been read again', () => {
  const world = deployed([1, 1], { waves: named({ soak: '10m' }, {}) }, 'parent');
  changeAll(world);
  world.ownerIsSilent = true;
  world.run(3000, 60 * MINUTE);
  expect(specs(world)).toEqual([1, 0]);

  world.ownerIsSilent = false;
  world.run(3000);
  expect(specs(world)).toEqual([1, 1]);
});

test.each([
  ['that is new goes at once', 'parent', { paused: false, failed: false }, 2],
  ['that has waited needs its answer', 'parent', { paused: true, failed: false }, 1],
  ['that has waited goes if it is a fix', 'parent', { paused: true, failed: true }, 2],
  ['from an ApplicationSet goes', 'applicationSet', { paused: true, failed: false }, 2],
] as const)("with a silent owner, the first wave's change %s", (_, writer, { paused, failed }, runs) => {
  const world = deployed([1], {}, writer);
  changeAll(world, MINUTE, failed);
  world.ownerIsSilent = true;
  if (paused) steer(world, { verb: 'pause' });
  changeAll(world);
  world.wait(MINUTE);
  if (paused) steer(world, { verb: 'resume' });
  expect(specs(world)).toEqual([runs]);
});
