import type { Command } from 'commander';
import { send, steeringCommand } from './steering.js';

export function define(command: Command): void {
  steeringCommand(command)
    .description(
      'Sync the members back to what they ran before the latest change, last wave first. `retry` or a new change ends it.',
    )
    .action(() => send(command, { verb: 'rollback' }));
}
