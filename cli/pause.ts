import type { Command } from 'commander';
import { send, steeringCommand } from './steering.js';

export function define(command: Command): void {
  steeringCommand(command)
    .description(
      'Release nothing more until `resume`. Syncs under way finish. It is accepted even while Wavegate is down.',
    )
    .action(() => send(command, { verb: 'pause' }));
}
