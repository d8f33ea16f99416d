import { Option, type Command } from 'commander';
import { appOption } from './flag-values.js';
import { send, steeringCommand } from './steering.js';

export function define(command: Command): void {
  steeringCommand(command, '2m')
    .description('Skip what the rollout is waiting for now.')
    .addOption(
      new Option('--full', "skip all of this change's soaks, checks and approvals; the order stays").conflicts('app'),
    )
    .addOption(appOption('release this one member now, out of turn'))
    .action((_name: string, { app, full }: { app?: string; full?: boolean }) =>
      send(command, { verb: 'promote', app, full }),
    );
}
