import { expect, test } from 'vitest';
import type { RolloutSpec } from '../../../api/rollout-spec.js';
import type { World } from '../model/world.js';
import { commits, commitToAll, deployed, MINUTE, steer } from './stories.js';

/** Two waves of one, in which a member with `retry.refresh` cannot apply the first commit and keeps trying. */
function retrying(name: string, spec: RolloutSpec = {}): World {
  const world = deployed([1, 1], spec);
  world.argo.unappliable.add(`${name} r${world.git.states.length}`);
  commitToAll(world);
  return world;
}

const phaseOf = (world: World, name: string) => world.api.get(name).status?.operationState?.phase;

test.each<[string, RolloutSpec]>([
  ['w0-0', {}],
  ['w1-0', {}],
  ['w0-0', { onNewChange: 'Finish' }],
  ['w1-0', { onNewChange: 'Finish' }],
  ['w0-0', { onFailure: 'Rollback' }],
  ['w1-0', { onFailure: 'Rollback' }],
])('the commit that fixes a retrying sync of %s reaches every wave, with %j', (name, spec) => {
  const world = retrying(name, spec);
  commitToAll(world, 10 * MINUTE);
  expect([commits(world), world.controller.status.phase]).toEqual([[2, 2], 'Complete']);
});

test('a retry outlasts a newer commit that fails in an earlier wave', () => {
  const world = retrying('w1-0');
  world.git.change(world.names, true);
  world.poll(['w1-0']);
  world.run(3000);
  expect([world.controller.status.phase, phaseOf(world, 'w1-0')]).toEqual(['Halted', 'Running']);
});

test.each([
  [{ verb: 'promote', app: 'w1-0' }, 2],
  [{ verb: 'discard' }, 0],
] as const)('%j takes in a commit that is held behind a retry', (command, runs) => {
  const world = retrying('w1-0');
  steer(world, { verb: 'pause' });
  world.git.change(['w1-0']);
  world.poll();
  world.run(3000);
  steer(world, command);
  if (command.verb === 'discard') steer(world, { verb: 'resume' });
  expect(commits(world)).toEqual([1, runs]);
});
