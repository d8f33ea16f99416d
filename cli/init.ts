import { execFile } from 'node:child_process';
import { lstatSync, readdirSync, readFileSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { dirname, join, posix, resolve } from 'node:path';
import { promisify } from 'node:util';
import type { Command } from 'commander';
import { DEFAULT_IMAGE } from '../generator/install/settings.js';
import { pathInRepository } from '../generator/repository.js';

const run = promisify(execFile);
const require = createRequire(import.meta.url);
const PACKAGE_ROOT = dirname(require.resolve('#package'));
const PACKAGE = require('#package') as { version: string } & Record<
  'dependencies' | 'devDependencies',
  Record<string, string>
>;
const TARBALL = `vendor/wavegate-${PACKAGE.version}.tgz`;
const EXAMPLE_URL = 'https://git.example.com/platform/gitops.git';

/** Most repositories have these already, and the scaffold works without its own. */
const OPTIONAL = ['README.md', '.gitignore'];

interface Flags {
  readonly jsonnet?: boolean;
  readonly repoUrl?: string;
  readonly image: string;
}

export function define(command: Command): void {
  command
    .description('Scaffold a GitOps repository with one service in two waves. No file is ever overwritten.')
    .argument('[folder]', 'where to write it', '.')
    .option('--jsonnet', 'use Jsonnet, which Argo CD evaluates by itself, in place of cdk8s')
    .option('--repo-url <url>', "the repository's URL as Argo CD reaches it (default: the Git remote origin)")
    .option('--image <image>', 'the Wavegate image that you built from the Dockerfile', DEFAULT_IMAGE)
    .action(init);
}

async function init(folder: string, flags: Flags): Promise<void> {
  const repoURL = flags.repoUrl ?? (await originOf(folder)) ?? EXAMPLE_URL;
  const files = flags.jsonnet ? await jsonnetFiles(folder, repoURL, flags.image) : cdk8sFiles(repoURL, flags.image);
  const exists = (path: string) => lstatSync(join(folder, path), { throwIfNoEntry: false }) !== undefined;

  // `cdk8s synth` empties dist/, so a scaffold beside somebody's dist/ would destroy it one step later.
  const needed = [...files.keys(), ...(flags.jsonnet ? [] : [TARBALL, 'dist'])];
  const taken = needed.filter((path) => !OPTIONAL.includes(path) && exists(path));
  if (taken.length > 0)
    throw new Error(`${resolve(folder)} already has ${taken.join(', ')}, so nothing was written: name another folder`);

  if (!flags.jsonnet) await vendorPackage(folder);
  for (const [path, text] of files) {
    if (exists(path)) {
      console.log(`kept    ${join(folder, path)}${path === '.gitignore' ? ' (it should list node_modules/)' : ''}`);
      continue;
    }
    await mkdir(dirname(join(folder, path)), { recursive: true });
    await writeFile(join(folder, path), text, { flag: 'wx' });
    console.log(`created ${join(folder, path)}`);
  }

  const main = flags.jsonnet ? 'bootstrap/main.jsonnet' : 'main.ts';
  const steps = flags.jsonnet
    ? ['commit and push', `jsonnet ${main} | kubectl apply -f -`]
    : ['npm install && npm run synth', 'commit and push', 'kubectl apply -f dist/platform.k8s.yaml'];
  if (repoURL === EXAMPLE_URL) steps.unshift(`set repoURL in ${main}`);
  console.log(`\nNext, in ${resolve(folder)}:\n${steps.map((step, i) => `  ${i + 1}. ${step}`).join('\n')}`);
}

/** Without the user name and token that an HTTP remote may hold, since the URL is going to be committed. */
async function originOf(folder: string): Promise<string | undefined> {
  let cwd = resolve(folder);
  while (!lstatSync(cwd, { throwIfNoEntry: false })) cwd = dirname(cwd);
  const origin = await run('git', ['config', '--get', 'remote.origin.url'], { cwd }).catch(() => undefined);
  return origin?.stdout.trim().replace(/^(https?:\/\/)[^/]*@/i, '$1');
}

/** The files of one template, with each `__NAME__` replaced by its value as a quoted string. */
function fromTemplate(template: string, values: Record<string, string>): Map<string, string> {
  const root = join(PACKAGE_ROOT, 'cli', 'templates', template);
  const sources = readdirSync(root, { recursive: true, encoding: 'utf8' }).filter((path) => path.endsWith('.template'));
  return new Map(
    sources
      .toSorted()
      .map((source) => [
        source.slice(0, -'.template'.length),
        readFileSync(join(root, source), 'utf8').replace(/__([a-zA-Z\d-]+)__/g, (_, name: string) =>
          JSON.stringify(values[name]),
        ),
      ]),
  );
}

function cdk8sFiles(repoURL: string, image: string): Map<string, string> {
  const versions = { ...PACKAGE.dependencies, ...PACKAGE.devDependencies, wavegate: `file:${TARBALL}` };
  return fromTemplate('cdk8s', { ...versions, repoURL, image });
}

async function jsonnetFiles(folder: string, repoURL: string, image: string): Promise<Map<string, string>> {
  const [{ App }, { WavegateInstall }, { toYamlStream }] = await Promise.all([
    import('cdk8s'),
    import('../generator/install/install.js'),
    import('../generator/yaml.js'),
  ]);
  const install = new WavegateInstall(new App(), 'wavegate', { image }).toJson() as object[];
  const top = pathInRepository(folder, folder) ?? '';
  return new Map([
    ...fromTemplate('jsonnet', { repoURL, pathPrefix: posix.join(top, 'bootstrap') }),
    ['bootstrap/wavegate.libsonnet', readFileSync(join(PACKAGE_ROOT, 'generator/jsonnet/wavegate.libsonnet'), 'utf8')],
    ['bootstrap/wavegate.yaml', toYamlStream(install)],
  ]);
}

/** Wavegate is not on npm. A copy in the repository installs on any machine, which a path to this one would not. */
async function vendorPackage(folder: string): Promise<void> {
  const destination = resolve(folder, dirname(TARBALL));
  await mkdir(destination, { recursive: true });
  await run('npm', ['pack', '--ignore-scripts', '--pack-destination', destination], { cwd: PACKAGE_ROOT });
  console.log(`created ${join(folder, TARBALL)}`);
}
