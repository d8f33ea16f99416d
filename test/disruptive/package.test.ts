import { cp, mkdir, readFile, writeFile } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { checkHttp, freePort } from '../../lab/ports.js';
import { output } from '../../lab/run.js';
import { Supervisor } from '../../lab/supervisor.js';
import { expect, test, type Story } from '../support/harness.js';

const NPM_FLAGS = ['--prefer-offline', '--no-audit', '--no-fund'];
const PROGRAM = `
import { AppOfApps, Fleet, WaveRollout } from 'wavegate';
const root = new AppOfApps(new Fleet({ repoURL: 'https://git.example/fleet', path: '.' }), 'root');
// @ts-expect-error A misspelt field is a type error.
export const misspelt = () => new WaveRollout(root, 'web', { wavez: [] });
console.log(new WaveRollout(root, 'web', { waves: [{ name: 'canary' }] }).toJson().kind);
`;

/** The work tree as a Git repository of its own, so that what is not yet committed is tested too. */
async function cloneWorkTree(folder: string): Promise<string> {
  const files = (await output('git', ['ls-files', '--cached', '--others', '--exclude-standard', '--deduplicate']))
    .trim()
    .split('\n');
  const deleted = await output('git', ['ls-files', '--deleted']);
  for (const file of files) if (!deleted.includes(`${file}\n`)) await cp(file, join(folder, file));
  const git = (...args: string[]) =>
    output('git', ['-c', 'user.name=lab', '-c', 'user.email=lab@lab.invalid', ...args], { cwd: folder });
  for (const args of [['init'], ['add', '.'], ['commit', '--message=package']]) await git(...args);
  return `git+file://${folder}`;
}

async function pack(folder: string): Promise<string> {
  // The suite has built lib/ already, and is running it.
  const name = await output('npm', ['pack', '--ignore-scripts', '--silent', '--pack-destination', folder]);
  return join(folder, name.trim().split('\n').at(-1) ?? '');
}

async function serves(t: Story, file: string): Promise<void> {
  const [port, metricsPort] = [await freePort(), await freePort()];
  const listen = ['--host=127.0.0.1', `--port=${port}`, `--metrics-port=${metricsPort}`];
  const supervisor = new Supervisor(t.dir);
  try {
    await supervisor.launch('installed', {
      file,
      args: ['serve', `--url=${t.lab.webhookUrl}`, ...listen],
      env: { KUBECONFIG: t.lab.wavegateKubeconfig },
      checkReady: () => checkHttp(metricsPort, '/readyz'),
    });
    expect(await (await fetch(`http://127.0.0.1:${metricsPort}/metrics`)).text()).toContain('wavegate_leader');
  } finally {
    await supervisor.close();
  }
}

test.concurrent.for([
  ['npm pack', pack],
  ['a Git URL', cloneWorkTree],
] as const)(
  'installed from %s, the commands and the constructs work',
  { timeout: 300_000 },
  async ([, source], { t }) => {
    const [origin, cwd] = [join(t.dir, 'origin'), join(t.dir, 'user')];
    await Promise.all([mkdir(origin), mkdir(cwd)]);
    await writeFile(join(cwd, 'package.json'), '{"type": "module"}');
    await output('npm', ['install', ...NPM_FLAGS, await source(origin)], { cwd });
    const bin = join(cwd, 'node_modules', '.bin');
    const env = { PATH: `${bin}${delimiter}${process.env.PATH}` };

    expect(await output('wavegate', ['manifests'], { cwd, env })).toContain('kind: MutatingWebhookConfiguration');
    expect(await t.kubectl(['wavegate', 'status'], { env })).toMatchObject({ code: 0 });
    await serves(t, join(bin, 'wavegate'));

    await writeFile(join(cwd, 'program.ts'), PROGRAM);
    const types = ['--types', 'node', '--typeRoots', join(process.cwd(), 'node_modules', '@types')];
    await output(
      join(process.cwd(), 'node_modules', '.bin', 'tsc'),
      ['--strict', '--module', 'nodenext', '--skipLibCheck', ...types, 'program.ts'],
      { cwd },
    );
    expect(await output(process.execPath, ['program.js'], { cwd })).toBe('WaveRollout\n');

    const repository = join(t.dir, 'gitops');
    await output('wavegate', ['init', repository, '--repo-url', 'https://git.example/fleet'], { cwd, env });
    await output('npm', ['install', ...NPM_FLAGS], { cwd: repository });
    await output('npx', ['cdk8s', 'synth'], { cwd: repository, env: { CDK8S_CHECK_UPGRADE: 'false' } });
    expect(await output('grep', ['-rl', 'kind: WaveRollout', 'dist'], { cwd: repository })).not.toBe('');
    expect(await readFile(join(repository, 'package.json'), 'utf8')).toContain('wavegate');
  },
);
