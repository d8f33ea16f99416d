import assert from 'node:assert/strict';
import fc from 'fast-check';
import type { RolloutSpec } from '../../../api/rollout-spec.js';
import { valuesOf } from './argo.js';
import type { Setup, World } from './world.js';
import { isHolding, manifest, WRITERS, type WriterName } from './writers.js';

const EVENTS = {
  changeAll: (world: World) => world.specs.change(world.names),
  changeSome: (world: World) => world.specs.change(some(world)),
  changeBad: (world: World) => world.specs.change(world.names, true),
  revertChange: (world: World) => world.specs.revert(),
  edit: (world: World) => world.editAll(),
  commitAll: (world: World) => commit(world, () => world.git.change(world.names)),
  commitSome: (world: World) => commit(world, () => world.git.change(some(world))),
  commitBad: (world: World) => commit(world, () => world.git.change(world.names, true)),
  commitUnrelated: (world: World) => commit(world, () => world.git.change([])),
  revertCommit: (world: World) => commit(world, () => world.git.revert()),
  poll: (world: World) => world.poll(some(world)),
  changeAndRevert: (world: World) =>
    soonReverted(
      world,
      () => world.specs.change(world.names, world.random(2) === 0),
      () => world.specs.revert(),
    ),
  commitAndRevert: (world: World) =>
    soonReverted(
      world,
      () => commit(world, () => world.git.change(world.names, world.random(2) === 0)),
      () => world.git.revert(),
    ),
  busyRepository(world: World) {
    for (let commits = 0; commits < 30; commits++) {
      commit(world, () => world.git.change([]));
      world.run(1 + world.random(10), 0);
    }
  },
  restart: (world: World) => world.controller.restart(world.random(2) === 0),
  approve: (world: World) => world.approve(),
  rollback: (world: World) => world.controller.send({ verb: 'rollback' }),
  retry: (world: World) => world.controller.send({ verb: 'retry' }),
  pause: (world: World) => world.controller.send({ verb: 'pause' }),
  resume: (world: World) => world.controller.send({ verb: 'resume' }),
};

const some = (world: World) => world.names.filter(() => world.random(2) === 0);

function soonReverted(world: World, change: () => void, revert: () => void): void {
  change();
  world.run(world.random(2) === 0 ? world.random(30) : world.random(300), 0);
  revert();
}

function commit(world: World, make: () => void): void {
  make();
  world.poll(some(world));
}

export const scripts = fc.array(
  fc.record({
    event: fc.constantFrom(...(Object.keys(EVENTS) as (keyof typeof EVENTS)[])),
    steps: fc.oneof(fc.nat(12), fc.nat(80), fc.nat(400)),
  }),
  { minLength: 2, maxLength: 14 },
);

export function setups({ defaults, ...rest }: RolloutSpec): fc.Arbitrary<Setup> {
  return fc
    .record({
      sizes: fc.array(fc.integer({ min: 1, max: 3 }), { minLength: 2, maxLength: 3 }),
      writer: fc.constantFrom(...(Object.keys(WRITERS) as WriterName[])),
      named: fc.boolean(),
      approval: fc.boolean(),
      maxUpdate: fc.constantFrom(undefined, 1),
      seed: fc.nat(),
    })
    .map(({ named, approval, maxUpdate, ...setup }) => {
      const waves = named
        ? setup.sizes.map((_, index) => ({ name: `wave${index}`, approval: approval && index === 1 }))
        : undefined;
      return { ...setup, spec: { ...rest, waves, defaults: { ...defaults, maxUpdate } } };
    });
}

/** Lets everything run its course, after a last good change if anything bad is still wanted. */
function finish(world: World): void {
  for (const history of [world.specs, world.git]) {
    if (Object.values(history.latest).some((version) => version < 0)) history.change(world.names);
  }
  world.controller.send({ verb: 'resume' });
  for (let round = 0; round < 12; round++) {
    world.poll();
    world.run(3000);
    world.approve();
    if (round === 6) world.controller.send({ verb: 'retry' });
  }
}

/** Plays a script. The judge throws if anything goes early, and this if anything is lost, comes back or never ends. */
export function play(world: World, script: readonly { event: keyof typeof EVENTS; steps: number }[]): void {
  world.run(world.random(2) === 0 ? 3000 : world.random(100));
  for (const { event, steps } of script) {
    world.changePace();
    EVENTS[event](world);
    for (let step = 0; step < steps; step++) {
      world.run(1);
      assert.deepEqual(world.strayed, []);
    }
  }
  finish(world);

  assert.equal(world.controller.status.phase, 'Complete');
  for (const [name, app] of world.api.objects) {
    const { edit: _, ...values } = valuesOf(app.spec.source);
    assert.deepEqual(values, valuesOf(manifest(name, '', world.specs.latest[name] ?? 0).spec.source));
    assert.equal(isHolding(app), false);
  }
  const writes = world.api.log.length;
  world.controller.restart(true);
  world.run(100);
  assert.equal(world.api.log.length, writes, 'something was written at rest');
}
