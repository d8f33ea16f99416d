#!/usr/bin/env node
import { Command } from 'commander';
import { NAME } from '../api/names.js';
import { PACKAGE_VERSION } from '../generator/install/version.js';

/** A command's file adds its arguments, options and action to the Command that it is handed. */
type Load = () => Promise<{ define(command: Command): void }>;

/** Only the command that runs is imported, which keeps `--help` and every other command quick. */
const COMMANDS: [name: string, summary: string, load: Load][] = [
  ['init', 'Scaffold a GitOps repository', () => import('./init.js')],
  ['manifests', 'Print the install as YAML', () => import('./manifests.js')],
  ['migrate', 'Turn RollingSync ApplicationSets into ApplicationSets with a WaveRollout', () => import('./migrate.js')],
  ['serve', 'Run the webhook and the controller', () => import('./serve.js')],
];

const program = new Command(NAME)
  .description('Roll a change through a fleet of Argo CD Applications one wave at a time')
  .version(PACKAGE_VERSION)
  .option('--kubeconfig <path>', 'kubeconfig file (default: KUBECONFIG, then ~/.kube/config)')
  .option('--context <name>', 'kubeconfig context')
  .option('-n, --namespace <name>', "namespace (default: the context's, then argocd)")
  .configureHelp({ showGlobalOptions: true, subcommandTerm: (command) => command.name() })
  .helpCommand(false)
  .hook('preSubcommand', async (_program, command) => {
    const [, , load] = COMMANDS.find(([name]) => name === command.name()) ?? [];
    (await load?.())?.define(command);
  });

for (const [name, summary] of COMMANDS) program.command(name).description(summary);

// Commander's own help command would skip the hook, and so show no options.
program
  .command('help [command]')
  .description('Show help for a command')
  .action(async (name?: string) => {
    await program.parseAsync(name ? [name, '--help'] : ['--help'], { from: 'user' });
  });

// A reader such as `head` may leave early.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
  process.exit();
});

try {
  await program.parseAsync();
} catch (error) {
  program.error(`error: ${error instanceof Error ? error.message : String(error)}`);
}
