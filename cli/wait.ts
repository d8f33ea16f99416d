import type { Command } from 'commander';
import type { RolloutObject } from '../api/rollout-status.js';
import { describeFailure, isWavegateDown } from '../operator/failures.js';
import { isTimeout } from '../operator/steer.js';
import { waitForEnd, type WaitOptions } from '../operator/wait.js';
import { connection } from './connection.js';
import { duration } from './flag-values.js';
import { outputOption, printDocument, type Format } from './output/documents.js';
import { plain, print, remark } from './output/text.js';
import { Exit, patiently } from './patience.js';

const HALTED = 2;
const TIMED_OUT = 3;

const summary = ({ metadata, status }: RolloutObject) => `${metadata.name}: ${status?.phase}: ${status?.message}`;

/** Tells of each new state of a wait on standard error, and remembers the last. */
export function progressReport(): Omit<WaitOptions, 'signal'> & { last(): string } {
  let last = 'Wavegate has not finished looking for changes';
  const tell = (text: string) => {
    if (text !== last) remark((last = text));
  };
  return {
    onProgress: (rollout) => {
      if (/^(Progressing|Paused|RollingBack)$/.test(rollout.status?.phase ?? '')) tell(summary(rollout));
    },
    onConnection: (error) => {
      if (error) tell(`${isWavegateDown(error) ? 'Wavegate is down' : describeFailure(error)}; trying again`);
    },
    last: () => last,
  };
}

export function define(command: Command): void {
  command
    .description('Have Wavegate look for new changes, and wait until the rollout has finished with them.')
    .argument('<rollout>', 'name of the WaveRollout')
    .option('--timeout <duration>', 'give up after this long (default: never)', duration)
    .addOption(outputOption())
    .addHelpText('after', `\nExit codes: 0 complete, 1 error, ${HALTED} halted or rolled back, ${TIMED_OUT} timed out.`)
    .action(async (name: string, { timeout, output }: { timeout?: number; output?: Format }) => {
      const { client, namespace } = connection(command);
      const report = progressReport();
      const rollout = await patiently(timeout, (signal) =>
        waitForEnd(client, { namespace, name }, { ...report, signal }),
      ).catch((error: unknown) => {
        throw isTimeout(error) ? new Exit(`${describeFailure(error)}; ${report.last()}`, TIMED_OUT) : error;
      });
      if (rollout.status?.phase !== 'Complete') process.exitCode = HALTED;
      if (output) printDocument(rollout, output);
      else print([plain(summary(rollout))]);
    });
}
