import { Option, type Command } from 'commander';
import { getRollout } from '../operator/rollouts.js';
import { connection } from './connection.js';
import { appOption } from './flag-values.js';
import { send, steeringCommand } from './steering.js';

export function define(command: Command): void {
  steeringCommand(command, '2m')
    .description('Skip what the rollout is waiting for now.')
    .addOption(
      new Option('--full', "skip all of this change's soaks, checks and approvals; the order stays").conflicts('app'),
    )
    .addOption(appOption('release this one member now, out of turn'))
    .action(async (name: string, { app, full }: { app?: string; full?: boolean }) => {
      if (full || app !== undefined) return send(command, { verb: 'promote', app, full });
      // If this wait ends by itself meanwhile, the next one, which may be an approval, must not be skipped.
      const { client, namespace } = connection(command);
      const { status } = await getRollout(client, { namespace, name });
      return send(command, { verb: 'promote', since: status?.since });
    });
}
