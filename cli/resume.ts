import type { Command } from 'commander';
import { send, steeringCommand } from './steering.js';

export function define(command: Command): void {
  steeringCommand(command)
    .description('Go on with a paused rollout.')
    .action(() => send(command, { verb: 'resume' }));
}
