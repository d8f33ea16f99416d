import type { Command } from 'commander';
import { approvalOf } from '../operator/approval.js';
import { heldDiffs } from '../operator/diff.js';
import { eachMember } from '../operator/members.js';
import { getRollout } from '../operator/rollouts.js';
import { canAsk, confirm } from './confirm.js';
import { connection } from './connection.js';
import { renderDiffs } from './output/diff-view.js';
import { paintFor, print } from './output/text.js';
import { send, steeringCommand } from './steering.js';

interface Flags {
  readonly wave?: string;
  readonly change?: string;
  readonly yes?: boolean;
}

export function define(command: Command): void {
  steeringCommand(command)
    .description('Approve what is held for a wave now. A newer change needs a new approval.')
    .option('--wave <name>', 'the wave (default: the first that needs approval)')
    .option('--change <id>', 'approve only if this, as `diff` printed it, is still what is held')
    .option('-y, --yes', 'on a terminal, do not show the change and ask')
    .action(async (name: string, flags: Flags) => {
      const { client, namespace } = connection(command);
      const rollout = await getRollout(client, { namespace, name });
      const approval = approvalOf(rollout, flags);
      if (canAsk() && !flags.yes && flags.change === undefined) {
        const held = await heldDiffs([rollout], eachMember(client, { namespace, name }), approval.wave);
        print([...renderDiffs(held, paintFor(process.stderr)), ''], process.stderr);
        await confirm(`Approve this for wave ${approval.wave} of rollout ${name}?`);
      }
      await send(command, approval);
    });
}
