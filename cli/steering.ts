import type { Command } from 'commander';
import type { Command as Steering } from '../api/commands.js';
import { CHECK_WAVEGATE } from '../operator/failures.js';
import { checkMember } from '../operator/members.js';
import type { Ref } from '../operator/rollouts.js';
import { discard, isTimeout, Rejected, steer } from '../operator/steer.js';
import { connection } from './connection.js';
import { durationOption } from './flag-values.js';
import { outputOption, printDocument, type Format } from './output/documents.js';
import { plain, print } from './output/text.js';
import { patiently } from './patience.js';

/** What every steering command takes. */
export function steeringCommand(command: Command, timeout = '30s'): Command {
  return command
    .argument('<rollout>', 'name of the WaveRollout')
    .addOption(durationOption('--timeout <duration>', "how long to wait for Wavegate's answer", timeout))
    .addOption(outputOption());
}

/** Sends a command to the rollout that the command line names, and prints the answer. */
export async function send(command: Command, steering: Steering): Promise<void> {
  const { client, namespace } = connection(command);
  const { timeout, output } = command.opts<{ timeout: number; output?: Format }>();
  const ref: Ref = { namespace, name: command.args[0] ?? '' };
  try {
    const { message, rollout } = await patiently(timeout, (signal) =>
      steering.verb === 'discard' ? discard(client, ref, steering, signal) : steer(client, ref, steering, signal),
    );
    if (output) printDocument(rollout, output);
    else print([plain(`${ref.name}: ${message}`)]);
  } catch (error) {
    if (error instanceof Rejected && 'app' in steering && steering.app !== undefined)
      await checkMember(client, ref, steering.app);
    if (error instanceof Error && isTimeout(error)) error.message += `. If Wavegate is not running, ${CHECK_WAVEGATE}`;
    throw error;
  }
}
