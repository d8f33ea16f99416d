import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { RolloutSpec } from '../../../api/rollout-spec.js';
import { play, scripts, setups } from './scenario.js';
import { World } from './world.js';

// The real `admit`, `Tracker` and `plan` among stand-ins for everything else, over random interleavings.
// MODEL_SEED and MODEL_RUNS search further.

const seed = Number(process.env.MODEL_SEED ?? 1);
const numRuns = Number(process.env.MODEL_RUNS ?? 60);

test.each<[string, RolloutSpec]>([
  ['with no policy', {}],
  ['with a soak', { defaults: { soak: '4s' } }],
  ['with onNewChange: Finish', { onNewChange: 'Finish', defaults: { soak: '2s' } }],
  ['with onFailure: Rollback', { onFailure: 'Rollback' }],
])('changes arrive in order, and none is lost or comes back, %s', { timeout: 3_600_000 }, (_, policy) => {
  const property = fc.property(setups(policy), scripts, (setup, script) => {
    const world = new World(setup);
    play(world, script);
    expect(world.running).toEqual(world.wanted);
  });
  fc.assert(property, { seed, numRuns, endOnFailure: true });
});

test('the judge notices a wave that goes early', () => {
  const world = new World({ sizes: [1, 1], writer: 'applicationSet', spec: {}, seed: 1 });
  world.run(3000);
  world.specs.change(world.names, true);
  world.run(3000);
  world.controller.send({ verb: 'promote', app: 'w1-0' });
  expect(() => world.run(3000)).toThrow('w1-0 received spec version -1 out of turn');
});
