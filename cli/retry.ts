import type { Command } from 'commander';
import { send, steeringCommand } from './steering.js';

export function define(command: Command): void {
  steeringCommand(command)
    .description(
      'Try the change again: run failed syncs again, clear failed checks, end a rollback and restore what was discarded.',
    )
    .action(() => send(command, { verb: 'retry' }));
}
