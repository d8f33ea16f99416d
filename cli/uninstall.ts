import { Option, type Command } from 'commander';
import { CRD_NAME } from '../api/names.js';
import { heldDiffs } from '../operator/diff.js';
import { someOf } from '../operator/near-names.js';
import { CRDS } from '../operator/uninstall/install.js';
import {
  describeObject,
  planUninstall,
  refuseIf,
  uninstall,
  type UninstallPlan,
} from '../operator/uninstall/uninstall.js';
import { plural } from '../webhook/rollout/reasons.js';
import { canAsk, confirm } from './confirm.js';
import { connection } from './connection.js';
import { durationOption } from './flag-values.js';
import { renderDiffs } from './output/diff-view.js';
import { paragraphs } from './output/table.js';
import { paintFor, plain, print, remark } from './output/text.js';
import { patiently } from './patience.js';
import { progressReport } from './wait.js';

interface Flags {
  readonly deliver?: boolean;
  readonly discard?: boolean;
  readonly keepInstall?: boolean;
  readonly dryRun?: boolean;
  readonly yes?: boolean;
  readonly timeout: number;
}

function steps({ disposal, holders, objects, rollouts }: UninstallPlan): string[] {
  const members = plural(holders.length, 'member');
  const withCrd = objects.some(({ resource }) => resource === CRDS) && rollouts.length > 0;
  return [
    ...(holders.length > 0
      ? [
          disposal === 'deliver'
            ? `deliver what is held for ${members}, wave by wave`
            : `drop what is held for ${members}`,
        ]
      : []),
    ...objects.map((object) => `delete ${describeObject(object)}`),
    ...(withCrd
      ? [
          `delete ${plural(rollouts.length, 'WaveRollout')} with their type: ${someOf(rollouts.map(({ metadata }) => metadata.name))}`,
        ]
      : []),
  ];
}

function afterwards({ disposal, holders, keepInstall, installers, declarers }: UninstallPlan): string[] {
  const sources = [...new Set([...installers.map(({ name }) => name), ...declarers])];
  return [
    keepInstall
      ? 'The members are at rest. Remove the install before the next change.'
      : 'Wavegate is uninstalled. Its labels on Applications do nothing now.',
    ...(disposal === 'discard' && holders.length > 0
      ? ['A discarded change that is still in a file or chart ships when that is next applied.']
      : []),
    ...(sources.length > 0 ? [`Remove Wavegate's manifests from the source of ${someOf(sources)}.`] : []),
    ...(declarers.length > 0 && !keepInstall
      ? [`Their sync needs the WaveRollout type, so it was kept. Afterwards: kubectl delete crd ${CRD_NAME}`]
      : []),
  ];
}

export function define(command: Command): void {
  command
    .description(
      'Remove Wavegate from the cluster. It refuses while that would lose a held change, or ship one out of order.',
    )
    .addOption(
      new Option('--deliver', 'first let what is held roll out, with its soaks, checks and approvals').conflicts(
        'discard',
      ),
    )
    .option('--discard', 'first drop what is held')
    .option('--keep-install', 'only bring the members to rest, for an install that is then removed from Git')
    .option('--dry-run', 'only show what is held and what would be done')
    .option('-y, --yes', 'on a terminal, do not ask')
    .addOption(durationOption('--timeout <duration>', 'give up after this long, leaving Wavegate installed', '30m'))
    .action(async ({ deliver, discard, keepInstall, dryRun, yes, timeout }: Flags) => {
      const { client } = connection(command);
      const disposal = deliver ? 'deliver' : discard ? 'discard' : undefined;
      remark('Looking for held changes in the whole cluster...');
      const plan = await patiently(timeout, (signal) => planUninstall(client, { disposal, keepInstall }, signal));
      const held = await heldDiffs(
        plan.rollouts,
        plan.holders.map(({ app }) => app),
      );
      const todo = plan.obstacles.length > 0 ? [] : steps(plan);
      const shown = plan.holders.length > 0 ? renderDiffs(held, paintFor(process.stdout)) : ['Nothing is held.'];
      print(paragraphs([shown, todo.length > 0 ? ['This will:', ...todo.map((step) => `- ${plain(step)}`), ''] : []]));
      refuseIf(plan.obstacles, 'nothing was changed');
      if (todo.length === 0 && !keepInstall) return print(['There is nothing to remove.']);
      if (dryRun) return;

      if (canAsk() && !yes && todo.length > 0) await confirm('Go ahead?');
      const onStep = (text: string) => print([plain(text)]);
      await patiently(timeout, (signal) => uninstall(client, plan, { ...progressReport(), onStep, signal }));
      print(afterwards(plan).map(plain));
    });
}
