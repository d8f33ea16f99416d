import { Command } from 'commander';
import { NAME } from '../api/names.js';
import { PACKAGE_VERSION } from '../generator/install/version.js';

/** A command's file adds its arguments, options and action to the Command that it is handed. */
type Load = () => Promise<{ define(command: Command): void }>;

/** Only the command that runs is imported, which keeps `--help` and every other command quick. */
const COMMANDS: [name: string, summary: string, load: Load][] = [
  ['status', 'Show the progress of rollouts', () => import('./status.js')],
  ['why', 'Say what blocks a member, and the cure', () => import('./why.js')],
  ['diff', 'Show what is held', () => import('./diff.js')],
  ['wait', 'Wait until a rollout has finished', () => import('./wait.js')],
  ['approve', 'Approve what is held for a wave', () => import('./approve.js')],
  ['pause', 'Stop releasing', () => import('./pause.js')],
  ['resume', 'Go on after a pause', () => import('./resume.js')],
  ['promote', 'Skip the present wait, or release one member now', () => import('./promote.js')],
  ['discard', 'Drop held changes', () => import('./discard.js')],
  ['rollback', 'Go back to before the latest change', () => import('./rollback.js')],
  ['retry', 'Try a failed, rolled-back or discarded change again', () => import('./retry.js')],
  ['exclude', 'Stop waiting for some members', () => import('./exclude.js')],
  ['include', 'End an exclusion', () => import('./include.js')],
  ['init', 'Scaffold a GitOps repository', () => import('./init.js')],
  ['manifests', 'Print the install as YAML', () => import('./manifests.js')],
  ['migrate', 'Turn RollingSync ApplicationSets into ApplicationSets with a WaveRollout', () => import('./migrate.js')],
  ['dashboard', 'Show and steer rollouts in a browser', () => import('./dashboard.js')],
  ['argocd-config', 'Print the health check and actions for argocd-cm', () => import('./argocd-config.js')],
  ['monitoring', 'Print alert rules or a Grafana dashboard', () => import('./monitoring.js')],
  ['serve', 'Run the webhook and the controller', () => import('./serve.js')],
  ['uninstall', 'Remove Wavegate without losing or shipping a held change', () => import('./uninstall.js')],
];

export async function loadCommand(command: Command): Promise<void> {
  const [, , load] = COMMANDS.find(([name]) => name === command.name()) ?? [];
  (await load?.())?.define(command);
}

/** The command line, ready to parse these arguments. */
export async function createProgram(args: readonly string[]): Promise<Command> {
  const program = new Command(NAME)
    .description('Roll a change through a fleet of Argo CD Applications one wave at a time')
    .version(PACKAGE_VERSION)
    .option('--kubeconfig <path>', 'kubeconfig file (default: KUBECONFIG, then ~/.kube/config)')
    .option('--context <name>', 'kubeconfig context')
    .option('-n, --namespace <name>', "namespace (default: the context's, then argocd)")
    .configureHelp({ showGlobalOptions: true, subcommandTerm: (command) => command.name() })
    .helpCommand(false)
    .hook('preSubcommand', (_program, command) => loadCommand(command));

  for (const [name, summary] of COMMANDS) program.command(name).description(summary);

  // The library adds `completion`, which prints a shell's script, and `complete`, which that script calls.
  if (args.includes('completion') || args[0] === 'complete') {
    const typed = args[0] === 'complete' ? program.commands.filter((each) => args.includes(each.name())) : [];
    await Promise.all(typed.map(loadCommand));
    (await import('@bomb.sh/tab/commander')).default(program, { completionCommandName: 'completion' });
  } else program.command('completion').description('Print the completion script for bash, zsh, fish or powershell');

  // Commander's own help command would skip the hook, and so show no options.
  program
    .command('help [command]')
    .description('Show help for a command')
    .action(async (name?: string) => {
      await program.parseAsync(name ? [name, '--help'] : ['--help'], { from: 'user' });
    });

  return program;
}
