import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { accessSync, constants, existsSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { run } from './run.js';

interface Source {
  /** The conda-forge package, and the version that the lab is tested with. */
  package: string;
  pinned: string;
  /** The environment variable that asks for another version. When it is set, PATH is passed over. */
  variable?: string;
  /** The executable, where that is not the program's name. */
  file?: string;
  /** It stands for the program in an image, so the one on PATH will not do. */
  exact?: boolean;
  /** What `version --short` must start with for the one on PATH to do. */
  versionPrefix?: string;
}

const kubernetes = { pinned: '1.34.3', variable: 'WAVEGATE_LAB_KUBERNETES' };

const SOURCES = {
  etcd: { package: 'etcd', pinned: '3.4.16' },
  'kube-apiserver': { package: 'kubernetes-server', ...kubernetes },
  'kube-controller-manager': { package: 'kubernetes-server', ...kubernetes },
  kubectl: { package: 'kubernetes-client', pinned: kubernetes.pinned },
  'pinned-kubectl': { package: 'kubernetes-client', pinned: kubernetes.pinned, file: 'kubectl', exact: true },
  'redis-server': { package: 'redis-server', pinned: '8.8.0' },
  argocd: { package: 'argocd-cli', pinned: '3.4.3', variable: 'WAVEGATE_LAB_ARGOCD' },
  helm3: { package: 'kubernetes-helm', pinned: '3.19.0', file: 'helm', versionPrefix: 'v3.' },
  helm4: { package: 'kubernetes-helm', pinned: '4.2.0', file: 'helm', versionPrefix: 'v4.' },
  kustomize: { package: 'kustomize', pinned: '5.8.1' },
  prometheus: { package: 'prometheus', pinned: '2.34.0' },
} satisfies Record<string, Source>;

export type Program = keyof typeof SOURCES;

export const PROGRAMS = Object.keys(SOURCES) as Program[];

export const cacheFolder = (name: string): string =>
  join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'wavegate-lab', name);

const installs = new Map<string, Promise<void>>();

/** The path of a program: the one on PATH, or else one from conda-forge, installed on first use. */
export async function findProgram(program: Program): Promise<string> {
  const source: Source = SOURCES[program];
  const file = source.file ?? program;
  const asked = source.variable && process.env[source.variable];
  const local = asked || source.exact ? undefined : onPath(file);
  if (local && (await isRightVersion(local, source))) return local;

  const version = asked || source.pinned;
  if (!/^\d+(\.\d+)*$/.test(version)) throw new Error(`${source.variable} must be a version such as ${source.pinned}`);
  // A prefix per package lets versions sit side by side, and fetches nothing that a run does not use.
  const prefix = cacheFolder(`${source.package}-${version}`);
  if (!installs.has(prefix)) installs.set(prefix, install(`${source.package}=${version}`, prefix, file));
  await installs.get(prefix);
  return join(prefix, 'bin', file);
}

async function isRightVersion(path: string, { versionPrefix }: Source): Promise<boolean> {
  return !versionPrefix || (await run(path, ['version', '--short'])).stdout.startsWith(versionPrefix);
}

export function onPath(file: string): string | undefined {
  return (process.env.PATH ?? '')
    .split(delimiter)
    .map((folder) => resolve(folder, file))
    .find((path) => {
      try {
        accessSync(path, constants.X_OK);
        return true;
      } catch {
        return false;
      }
    });
}

async function install(spec: string, prefix: string, file: string): Promise<void> {
  // Written last, so that an interrupted install is done again.
  const marker = join(prefix, '.installed');
  if (existsSync(marker)) return;
  const installer = ['micromamba', 'mamba', 'conda'].map(onPath).find(Boolean);
  if (!installer) {
    throw new Error(
      `The lab needs ${file}. Put it on PATH, or install micromamba, mamba or conda ` +
        `(https://mamba.readthedocs.io) and the lab will fetch ${spec} from conda-forge.`,
    );
  }
  console.error(`Installing ${spec} from conda-forge into ${prefix}`);
  await rm(prefix, { recursive: true, force: true });
  await mkdir(join(prefix, '..'), { recursive: true });
  const args = ['create', '--yes', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge', spec];
  const child = spawn(installer, args, { stdio: ['ignore', process.stderr, process.stderr] });
  await once(child, 'exit');
  if (child.exitCode !== 0) throw new Error(`Could not install ${spec}. Put ${file} on PATH, or try again.`);
  await writeFile(marker, '');
}
