import { randomUUID } from 'node:crypto';
import { mkdir, symlink } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { DEFAULT_NAMESPACE } from '../api/names.js';
import type { Manifest } from './api.js';
import type { Cluster, Identity } from './cluster.js';
import { address, checkHttp, checkPort, freePort, LOOPBACK } from './ports.js';
import { findProgram } from './programs.js';
import { output } from './run.js';
import type { Supervisor } from './supervisor.js';

export interface ArgoCdOptions {
  /** Run argocd-server, which the `argocd` CLI talks to. */
  server?: boolean;
  /** Give the repo server Helm and Kustomize. */
  renderers?: boolean;
  /** Run the source hydrator, where this Argo CD has one. */
  hydrator?: boolean;
  /** Leave Argo CD's own defaults for waits, rate limits, TLS and logging, as benchmarks should. */
  stock?: boolean;
  /** Overrides the lab's settings for every component. */
  env?: Record<string, string>;
  /** Added to argocd-cm. */
  config?: Record<string, string>;
}

export interface ArgoCd {
  /** Such as `3.4.3`. */
  version: string;
  /** Where argocd-server listens, and a session of its admin. */
  server?: { address: string; token: string };
}

/** Besides `argocd`, Applications and ApplicationSets may live in these. */
const TEAM_NAMESPACES = 'team-*';

/** Environment variables rather than flags, because an older Argo CD ignores those that it does not know. */
const SETTINGS = {
  ARGOCD_FAKE_IN_CLUSTER: 'true',
  ARGOCD_GPG_ENABLED: 'false',
  ARGOCD_APPLICATION_NAMESPACES: TEAM_NAMESPACES,
  ARGOCD_APPLICATIONSET_CONTROLLER_NAMESPACES: `${DEFAULT_NAMESPACE},${TEAM_NAMESPACES}`,
  ARGOCD_APPLICATIONSET_CONTROLLER_ENABLE_SCM_PROVIDERS: 'false',
  ARGOCD_APPLICATIONSET_CONTROLLER_ENABLE_PROGRESSIVE_SYNCS: 'true',
  ARGOCD_APPLICATIONSET_CONTROLLER_ENABLE_POLICY_OVERRIDE: 'true',
};

/** What makes tests quicker. */
const TUNING = {
  // Waits that are there to spare a large installation. Git is still polled only every two minutes.
  ARGOCD_RECONCILIATION_JITTER: '0s',
  ARGOCD_APPLICATION_CONTROLLER_SELF_HEAL_BACKOFF_CAP_SECONDS: '10',
  ARGOCD_SYNC_WAVE_DELAY: '0',
  ARGOCD_K8S_CLIENT_QPS: '500',
  ARGOCD_K8S_CLIENT_BURST: '1000',

  // Processor time. Each comparison opens a new connection to the repo server, so TLS there is costly.
  GOGC: '200',
  ARGOCD_REPO_SERVER_DISABLE_TLS: 'true',
  ARGOCD_APPLICATION_CONTROLLER_REPO_SERVER_PLAINTEXT: 'true',
  ARGOCD_APPLICATIONSET_CONTROLLER_REPO_SERVER_PLAINTEXT: 'true',
  ARGOCD_SERVER_REPO_SERVER_PLAINTEXT: 'true',
  REDIS_COMPRESSION: 'none',
  ARGOCD_APPLICATION_CONTROLLER_LOGLEVEL: 'warn',
  ARGOCD_APPLICATIONSET_CONTROLLER_LOGLEVEL: 'warn',
  ARGOCD_REPO_SERVER_LOGLEVEL: 'warn',
  ARGOCD_COMMIT_SERVER_LOGLEVEL: 'warn',
  ARGOCD_SERVER_LOG_LEVEL: 'warn',
};

function configuration(config: Record<string, string> = {}): Manifest[] {
  const labels = { 'app.kubernetes.io/part-of': 'argocd' };
  const object = (kind: string, name: string) => ({ apiVersion: 'v1', kind, metadata: { name, labels } });
  // As in Argo CD's own install, which does not watch what changes all the time.
  const exclusions = JSON.stringify([{ apiGroups: ['coordination.k8s.io'], kinds: ['Lease'] }]);
  return [
    { ...object('ConfigMap', 'argocd-cm'), data: { 'resource.exclusions': exclusions, ...config } },
    object('ConfigMap', 'argocd-rbac-cm'),
    { ...object('Secret', 'argocd-secret'), stringData: { 'server.secretkey': randomUUID() } },
    {
      apiVersion: 'argoproj.io/v1alpha1',
      kind: 'AppProject',
      metadata: { name: 'default' },
      spec: {
        sourceRepos: ['*'],
        sourceNamespaces: [TEAM_NAMESPACES],
        destinations: [{ server: '*', namespace: '*' }],
        clusterResourceWhitelist: [{ group: '*', kind: '*' }],
      },
    },
  ];
}

/** Keeps every file that Argo CD and its tools write inside the lab's folder. */
async function prepareFolders(dir: string, renderers?: boolean): Promise<Record<string, string>> {
  const folders = {
    HOME: join(dir, 'home'),
    TMPDIR: join(dir, 'tmp'),
    ARGOCD_GNUPGHOME: join(dir, 'gpg'),
    ARGOCD_SSH_DATA_PATH: join(dir, 'ssh'),
    ARGOCD_TLS_DATA_PATH: join(dir, 'tls'),
    ARGOCD_PLUGINSOCKFILEPATH: join(dir, 'plugins'),
  };
  const bin = join(dir, 'bin');
  for (const folder of [bin, ...Object.values(folders)]) await mkdir(folder, { recursive: true });
  await symlink(await findProgram('argocd'), join(bin, 'argocd'));
  if (renderers) {
    await symlink(await findProgram('helm3'), join(bin, 'helm'));
    await symlink(await findProgram('kustomize'), join(bin, 'kustomize'));
  }
  return { ...folders, PATH: bin + delimiter + process.env.PATH, ARGOCD_ASK_PASS_SOCK: join(dir, 'askpass.sock') };
}

export async function startArgoCd(
  supervisor: Supervisor,
  cluster: Cluster,
  dir: string,
  options: ArgoCdOptions,
): Promise<ArgoCd> {
  const file = await findProgram('argocd');
  const version = /\d+\.\d+\.\d+/.exec(await output(file, ['version', '--client', '--short']))![0];
  const hydrator = Boolean(options.hydrator) && version.localeCompare('2.14', 'en', { numeric: true }) >= 0;
  const [redis, repo, commit, metrics, probes, server] = [
    await freePort(),
    await freePort(),
    await freePort(),
    await freePort(),
    await freePort(),
    await freePort(),
  ];
  const env = {
    ...SETTINGS,
    ...(!options.stock && TUNING),
    ...(await prepareFolders(join(dir, 'argocd'), options.renderers)),
    ARGOCD_HYDRATOR_ENABLED: String(hydrator),
    ARGOCD_APPLICATION_CONTROLLER_COMMIT_SERVER: address(commit),
    ...options.env,
  };
  const launch = (name: string, binary: string, as: Identity, args: string[], checkReady: () => Promise<void>) =>
    supervisor.launch(name, {
      file,
      args,
      env: { ...env, ARGOCD_BINARY_NAME: binary, KUBECONFIG: cluster.kubeconfig(as) },
      checkReady,
    });
  const listenOn = async (port: number) => [
    `--address=${LOOPBACK}`,
    `--port=${port}`,
    `--metrics-address=${LOOPBACK}`,
    `--metrics-port=${await freePort()}`,
  ];
  const useRedis = `--redis=${address(redis)}`;
  const useRepoServer = `--repo-server=${address(repo)}`;

  await cluster.api.apply(...configuration(options.config));
  await supervisor.launch('redis', {
    file: await findProgram('redis-server'),
    args: ['--bind', LOOPBACK, '--port', String(redis), '--save', ''],
    checkReady: () => checkPort(redis),
  });
  const repoArgs = [useRedis, ...(await listenOn(repo))];
  const commitArgs = await listenOn(commit);
  // The application controller has no flag to keep its metrics port to loopback.
  const controllerArgs = [useRedis, useRepoServer, `--metrics-port=${metrics}`];
  const appsetArgs = [
    `--argocd-repo-server=${address(repo)}`,
    `--probe-addr=${address(probes)}`,
    `--metrics-addr=${address(await freePort())}`,
    `--webhook-addr=${address(await freePort())}`,
  ];
  const serverArgs = [useRedis, useRepoServer, '--insecure', ...(await listenOn(server))];
  await Promise.all([
    launch('repo-server', 'argocd-repo-server', 'controller', repoArgs, () => checkPort(repo)),
    launch('controller', 'argocd-application-controller', 'controller', controllerArgs, () => checkPort(metrics)),
    launch('appset', 'argocd-applicationset-controller', 'appset', appsetArgs, () => checkPort(probes)),
    hydrator && launch('commit-server', 'argocd-commit-server', 'controller', commitArgs, () => checkPort(commit)),
    options.server &&
      launch('argocd-server', 'argocd-server', 'argocd-server', serverArgs, () => checkHttp(server, '/healthz')),
  ]);
  return { version, server: options.server ? await logIn(cluster, address(server)) : undefined };
}

/** Uses the admin password that the lab's argocd-server made up when it first started. */
async function logIn({ api }: Cluster, server: string): Promise<ArgoCd['server']> {
  const { data } = await api.get<{ data: { password: string } }>('Secret', 'argocd-initial-admin-secret');
  const response = await fetch(`http://${server}/api/v1/session`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ username: 'admin', password: Buffer.from(data.password, 'base64').toString() }),
  });
  if (!response.ok) throw new Error(`argocd-server refused the login: ${await response.text()}`);
  return { address: server, token: ((await response.json()) as { token: string }).token };
}
