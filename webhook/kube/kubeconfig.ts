// The library's KubeConfig class imports every generated API model, at a cost of 0.25 s and 60 MB, and it merges
// KUBECONFIG files by other rules than kubectl. Its parsers and authenticators load on their own in a few milliseconds.
import { newClusters, newUsers } from '@kubernetes/client-node/dist/config_types.js';
import type { Cluster, User } from '@kubernetes/client-node/dist/config_types.js';
import { existsSync, readFileSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { parse } from 'yaml';

const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

export interface ConnectOptions {
  readonly kubeconfig?: string;
  readonly context?: string;
}

/** One context of a kubeconfig, with absolute paths. */
export interface KubeContext {
  readonly cluster: Cluster;
  readonly user: User;
  readonly namespace?: string;
}

interface KubeconfigFile {
  readonly folder: string;
  readonly 'current-context'?: string;
  readonly contexts?: { name: string; context?: { cluster?: string; user?: string; namespace?: string } }[] | null;
  readonly clusters?: { name: string }[] | null;
  readonly users?: { name: string; user?: { tokenFile?: string } }[] | null;
}

/** Follows kubectl: `--kubeconfig`, else the files in KUBECONFIG, else ~/.kube/config, else the pod's service account. */
export function loadContext(options: ConnectOptions, env: NodeJS.ProcessEnv = process.env): KubeContext {
  const candidates = env.KUBECONFIG ? env.KUBECONFIG.split(delimiter) : [join(homedir(), '.kube', 'config')];
  const paths = options.kubeconfig ? [options.kubeconfig] : candidates.filter((path) => existsSync(path));
  if (paths.length > 0) return selectContext(paths.map(readKubeconfig), options.context);
  if (env.KUBERNETES_SERVICE_HOST && !options.context)
    return podContext(env.KUBERNETES_SERVICE_HOST, env.KUBERNETES_SERVICE_PORT);
  throw new Error(`no kubeconfig at ${candidates.join(' or ')}: pass --kubeconfig or set KUBECONFIG`);
}

function readKubeconfig(path: string): KubeconfigFile {
  try {
    // Pretty errors quote the file, which holds credentials.
    const content = parse(readFileSync(path, 'utf8'), { prettyErrors: false, uniqueKeys: false, merge: true }) as
      | object
      | null;
    return { ...content, folder: dirname(resolve(path)) };
  } catch (error) {
    throw new Error(`cannot read kubeconfig ${path}: ${(error as Error).message}`, { cause: error });
  }
}

function selectContext(files: KubeconfigFile[], wanted: string | undefined): KubeContext {
  // The first file to define a name wins.
  const find = <Entry extends { name: string }>(
    what: string,
    name: string,
    entries: (file: KubeconfigFile) => Entry[] | null | undefined,
  ) => {
    for (const file of files) {
      const entry = entries(file)?.find((candidate) => candidate.name === name);
      if (entry) return { entry, absolute: (path?: string) => path && resolve(file.folder, path) };
    }
    throw new Error(`the kubeconfig has no ${what} named ${JSON.stringify(name)}`);
  };

  const name = wanted || files.map((file) => file['current-context']).find(Boolean);
  if (!name) throw new Error('the kubeconfig has no current context: pass --context');
  const { context = {} } = find('context', name, (file) => file.contexts).entry;

  const site = find('cluster', context.cluster ?? '', (file) => file.clusters);
  const cluster = newClusters([site.entry])[0]!;
  const located = {
    cluster: { ...cluster, caFile: site.absolute(cluster.caFile) },
    namespace: context.namespace || undefined,
  };
  if (!context.user) return { ...located, user: { name: '' } };

  const { entry, absolute } = find('user', context.user, (file) => file.users);
  const user = newUsers([entry])[0]!;
  const tokenFile = absolute(entry.user?.tokenFile);
  const exec = user.exec as { command?: string } | null | undefined;
  return {
    ...located,
    user: {
      ...user,
      certFile: absolute(user.certFile),
      keyFile: absolute(user.keyFile),
      ...(exec?.command?.includes('/') && { exec: { ...exec, command: absolute(exec.command) } }),
      ...(tokenFile && tokenFromFile(tokenFile)),
    },
  };
}

function podContext(host: string, port = '443'): KubeContext {
  const server = `https://${isIPv6(host) ? `[${host}]` : host}:${port}`;
  return {
    cluster: { name: 'in-cluster', server, caFile: join(SERVICE_ACCOUNT, 'ca.crt'), skipTLSVerify: false },
    user: { name: 'in-cluster', ...tokenFromFile(join(SERVICE_ACCOUNT, 'token')) },
    namespace: readFileSync(join(SERVICE_ACCOUNT, 'namespace'), 'utf8').trim(),
  };
}

function tokenFromFile(tokenFile: string) {
  return { token: undefined, authProvider: { name: 'tokenFile', config: { tokenFile } } };
}
