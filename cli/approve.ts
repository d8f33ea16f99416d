import type { Command } from 'commander';
import { approvalOf } from '../operator/approval.js';
import { getRollout } from '../operator/rollouts.js';
import { connection } from './connection.js';
import { send, steeringCommand } from './steering.js';

export function define(command: Command): void {
  steeringCommand(command)
    .description('Approve what is held for a wave now. A newer change needs a new approval.')
    .option('--wave <name>', 'the wave (default: the first that needs approval)')
    .option('--change <id>', 'approve only if this, as `diff` printed it, is still what is held')
    .option('-y, --yes', 'on a terminal, do not show the change and ask')
    .action(async (name: string, flags: { wave?: string; change?: string }) => {
      const { client, namespace } = connection(command);
      await send(command, approvalOf(await getRollout(client, { namespace, name }), flags));
    });
}
