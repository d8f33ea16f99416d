import { Option, type Command } from 'commander';
import type { RolloutObject } from '../api/rollout-status.js';
import { findOrphans } from '../operator/orphans.js';
import { getRollout } from '../operator/rollouts.js';
import { WAVE_ROLLOUTS } from '../webhook/kube/resources.js';
import { connection } from './connection.js';
import { nonEmpty } from './flag-values.js';
import { outputOption, printDocument, type Format } from './output/documents.js';
import { renderMembers, renderOrphans, renderRollout, renderRollouts } from './output/status-view.js';
import { paintFor, print, remark } from './output/text.js';

interface Flags {
  readonly allNamespaces?: boolean;
  readonly watch?: boolean;
  readonly members?: boolean;
  readonly output?: Format;
}

export function define(command: Command): void {
  command
    .description("List the rollouts, or show one rollout's waves and what it is waiting for.")
    .argument('[rollout]', 'name of a WaveRollout', nonEmpty)
    .option('-A, --all-namespaces', 'list the rollouts of every namespace')
    .option('-w, --watch', 'keep showing changes until interrupted')
    .addOption(new Option('--members', 'list every member; this reads all their Applications').conflicts('watch'))
    .addOption(outputOption())
    .action((name: string | undefined, flags: Flags) => status(command, name, flags));
}

async function status(command: Command, name: string | undefined, flags: Flags): Promise<void> {
  const { allNamespaces, output } = flags;
  if (allNamespaces && name !== undefined)
    throw new Error('a rollout is named within one namespace: use -n in place of -A');
  const { client, namespace } = connection(command);
  const scope = { namespace: allNamespaces ? undefined : namespace, name };
  // The API server's cache is at most a moment behind, and answers in a third of the time.
  const rollouts =
    name === undefined
      ? await client.listCached<RolloutObject>(WAVE_ROLLOUTS, scope)
      : [await getRollout(client, { namespace, name })];
  // These two are imported only when asked for, which keeps the plain command quick.
  const members = flags.members
    ? await (await import('../operator/why.js')).explainMembers(client, scope, rollouts)
    : undefined;

  const paint = paintFor(process.stdout);
  const render = (shown: readonly RolloutObject[], now = Date.now()) => {
    const view = { paint, now, allNamespaces };
    if (name !== undefined) return shown.flatMap((rollout) => renderRollout(rollout, view, members));
    return members
      ? renderMembers(members, view, allNamespaces ? 'NAMESPACE' : 'ROLLOUT')
      : renderRollouts(shown, view);
  };

  if (output && members) printDocument({ members }, output);
  else if (!flags.watch && output)
    printDocument(name === undefined ? { apiVersion: 'v1', kind: 'List', items: rollouts } : rollouts[0], output);
  else if (!flags.watch) print(render(rollouts));

  if (name === undefined) {
    if (rollouts.length === 0 && !output)
      remark(
        allNamespaces
          ? 'No WaveRollouts found.'
          : `No WaveRollouts found in namespace ${namespace}. Look in all with -A.`,
      );
    print(
      renderOrphans(await findOrphans(client, rollouts, scope.namespace), rollouts, paintFor(process.stderr)),
      process.stderr,
    );
  }
  if (flags.watch) await (await import('./status-watch.js')).watchStatus(client, scope, render, output);
}
