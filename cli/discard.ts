import type { Command } from 'commander';
import { appOption } from './flag-values.js';
import { send, steeringCommand } from './steering.js';

export function define(command: Command): void {
  steeringCommand(command, '5m')
    .description(
      'Drop the held specs and commits. They stay dropped while their writer sends them again; `retry` restores them.',
    )
    .addOption(appOption("drop only this member's held spec"))
    .action((_name: string, { app }: { app?: string }) => send(command, { verb: 'discard', app }));
}
