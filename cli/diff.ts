import type { Command } from 'commander';
import { heldDiffs, type DiffGroup } from '../operator/diff.js';
import { describeFailure } from '../operator/failures.js';
import { checkMember, eachMember, getMember } from '../operator/members.js';
import { UnknownName } from '../operator/near-names.js';
import { getRollout, listRollouts } from '../operator/rollouts.js';
import { connection } from './connection.js';
import { appOption, nonEmpty } from './flag-values.js';
import { renderApprovals, renderDiffs } from './output/diff-view.js';
import { outputOption, printDocument, type Format } from './output/documents.js';
import { paragraphs } from './output/table.js';
import { paintFor, print, remark } from './output/text.js';
import { Exit } from './patience.js';

const DIFFERS = 1;
const FAILED = 2;

interface Flags {
  readonly app?: string;
  readonly wave?: string;
  readonly output?: Format;
}

async function read(command: Command, name: string | undefined, { app, wave }: Flags): Promise<DiffGroup[]> {
  const { client, namespace } = connection(command);
  const rollouts =
    name === undefined ? await listRollouts(client, namespace) : [await getRollout(client, { namespace, name })];
  const waves = rollouts.flatMap(({ spec, status }) =>
    [...(spec.waves ?? []), ...(status?.waves ?? [])].map((each) => each.name),
  );
  if (wave !== undefined && !waves.includes(wave))
    throw new UnknownName(`there is no wave "${wave}"`, wave, [...new Set(waves)]);
  if (app === undefined) return heldDiffs(rollouts, eachMember(client, { namespace, name }), wave);

  const member = await (name === undefined
    ? getMember(client, { namespace, name: app })
    : checkMember(client, { namespace, name }, app));
  // An approval covers a whole wave, of which this is only a part.
  return (await heldDiffs(rollouts, [member], wave)).map((group) => ({ ...group, change: undefined }));
}

export function define(command: Command): void {
  command
    .description(
      'Show what is held: specs as a unified diff, and commits. Members with the same change are shown once.',
    )
    .argument('[rollout]', 'name of a WaveRollout (default: all in the namespace)', nonEmpty)
    .addOption(appOption('only this member'))
    .option('--wave <name>', 'only this wave')
    .addOption(outputOption())
    .addHelpText(
      'after',
      `\nExit codes, as kubectl diff: 0 no differences, ${DIFFERS} differences, ${FAILED} error or a corrupt hold record.`,
    )
    .exitOverride(({ exitCode }) => process.exit(exitCode && FAILED))
    .action(async (name: string | undefined, flags: Flags) => {
      const changes = await read(command, name, flags).catch((error: unknown) => {
        throw new Exit(describeFailure(error), FAILED);
      });
      if (changes.length > 0) process.exitCode = changes.some(({ corrupt }) => corrupt) ? FAILED : DIFFERS;
      const paint = paintFor(process.stdout);
      if (flags.output) printDocument({ changes }, flags.output);
      else if (changes.length === 0) remark('Nothing is held.');
      else print(paragraphs([renderDiffs(changes, paint), renderApprovals(changes, paint)]));
    });
}
