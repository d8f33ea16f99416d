import type { Command } from '../../../api/commands.js';
import type { RolloutSpec } from '../../../api/rollout-spec.js';
import { World } from '../model/world.js';
import type { WriterName } from '../model/writers.js';

// For stories told with the model's stand-ins: those that need a clock that can be moved, or one exact interleaving.

export const MINUTE = 60_000;
export const named = (...policies: object[]) => policies.map((policy, index) => ({ name: `wave${index}`, ...policy }));

/** A fleet at rest, with named waves of these sizes. */
export function deployed(sizes: number[], spec: RolloutSpec, writer: WriterName = 'applicationSet'): World {
  const world = new World({
    sizes,
    writer,
    spec: { waves: named(...sizes.map(() => ({}))) },
    seed: 7,
  });
  world.run(100_000);
  world.controller.spec = { waves: world.controller.spec.waves, ...spec };
  world.wait(600 * MINUTE);
  return world;
}

export const specs = (world: World) => world.names.map((name) => world.running[name]?.spec);
export const commits = (world: World) => world.names.map((name) => world.running[name]?.git);

export function steer(world: World, command: Command, idleMs = MINUTE): void {
  world.controller.send(command);
  world.run(3000, idleMs);
}

export function commitToAll(world: World, idleMs = MINUTE): void {
  world.git.change(world.names);
  world.poll();
  world.run(3000, idleMs);
}

export function changeAll(world: World, idleMs = MINUTE, bad = false): void {
  world.specs.change(world.names, bad);
  world.run(3000, idleMs);
}
