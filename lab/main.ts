import { Command, InvalidArgumentError, Option } from 'commander';
import { attachLab } from './attach.js';
import { accessInstructions } from './commands.js';
import { FULL_LAB, startLab } from './lab.js';
import { buildWavegate } from './wavegate.js';

const program = new Command('npm run lab --')
  .description('A real Kubernetes API server, Argo CD and Wavegate on loopback')
  .addOption(new Option('--dir <folder>', "the lab's folder").env('WAVEGATE_LAB'));

const folder = () => program.opts<{ dir?: string }>().dir;

async function control() {
  return (await attachLab(folder() ?? program.error('Name the lab with --dir or WAVEGATE_LAB.'))).control;
}

function count(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError('It must be a whole number.');
  return Number(text);
}

program
  .command('up', { isDefault: true })
  .description('start a lab, and keep it up until Ctrl-C')
  .option('--replicas <count>', 'Wavegate replicas; with 0 it is not installed', count, 1)
  .option('--serve-arg <flag...>', 'more flags for `wavegate serve`, each as --serve-arg=--flag=value')
  .option('--no-argocd', 'leave Argo CD out')
  .action(async (options: { replicas: number; serveArg?: string[]; argocd: boolean }) => {
    if (options.replicas > 0) await buildWavegate();
    const lab = await startLab({
      ...FULL_LAB,
      dir: folder(),
      argocd: options.argocd && FULL_LAB.argocd,
      replicas: options.replicas,
      serveArgs: options.serveArg,
      progress: console.log,
    });
    // npm and tsx pass signals on, so one Ctrl-C can arrive several times.
    const interrupted = new Promise((resolve) => process.on('SIGINT', resolve).on('SIGTERM', resolve));
    console.log(`The lab is up. Ctrl-C stops it.\n  export WAVEGATE_LAB=${lab.dir}\n${await accessInstructions(lab)}`);
    await interrupted;
    await lab.stop();
  });

program
  .command('ps')
  .description('list the processes')
  .action(async () => {
    const processes = Object.entries(await (await control()).processes());
    for (const [name, pid] of processes) console.log(name.padEnd(24), String(pid ?? 'stopped'));
  });

for (const verb of ['start', 'restart'] as const) {
  program
    .command(`${verb} <process> [flags...]`)
    .description(`${verb} a process, with any more flags after --`)
    .action(async (name: string, args: string[]) => (await control())[verb](name, { args }));
}

program
  .command('stop <process>')
  .description('stop a process')
  .action(async (name: string) => (await control()).stop(name));

program
  .command('signal <process> <signal>')
  .description('send a signal, such as SIGSTOP')
  .action(async (name: string, signal: NodeJS.Signals) => (await control()).signal(name, signal));

program
  .command('logs <process> [text]')
  .description("print a process's log, or its lines that contain the text")
  .action(async (name: string, text?: string) => console.log(await (await control()).logs(name, text)));

await program.parseAsync().catch((error: Error) => program.error(error.message));
