import { rm, writeFile } from 'node:fs/promises';
import { DEFAULT_NAMESPACE, NAME } from '../api/names.js';
import { startArgoCd, type ArgoCdOptions } from './argocd.js';
import { controlSocket, descriptorFile, type Descriptor, type Lab } from './attach.js';
import { prepareAudit } from './audit.js';
import { startCluster, startEtcd, type Cluster } from './cluster.js';
import { serveControl, type Control } from './control.js';
import { createCrds } from './crds.js';
import { claimFolder } from './folder.js';
import { HOME_CLUSTER, now } from './journal.js';
import { startLoadBalancer } from './load-balancer.js';
import { freePort } from './ports.js';
import { findProgram } from './programs.js';
import { Supervisor } from './supervisor.js';
import { defineReplicas, installWavegate, webhookUrl } from './wavegate.js';

export interface LabOptions {
  /** Stays after the lab has stopped, with its logs. @default a temporary folder, which is removed */
  dir?: string;
  /** False for an API server alone. */
  argocd?: ArgoCdOptions | false;
  /** Wavegate replicas. With 0 it is not installed until `control.start('wavegate')`. @default 1 */
  replicas?: number;
  /** More flags for `wavegate serve`. */
  serveArgs?: string[];
  /** Record writes to Applications and WaveRollouts, for `readWrites`. */
  audit?: boolean;
  /** Milliseconds that a workload takes to become ready. @default 300 */
  readyDelay?: number;
  /** A folder of upstream CRDs. @default $WAVEGATE_LAB_CRDS */
  crds?: string;
  /** Told of each step of the start. */
  progress?: (step: string) => void;
}

export interface OwnedLab extends Lab {
  stop(): Promise<void>;
}

/** Everything that the tests use. */
export const FULL_LAB: LabOptions = { audit: true, argocd: { server: true, renderers: true, hydrator: true } };

/** Starts a lab. Its processes end with `stop`, or with this process, however that ends. */
export async function startLab(options: LabOptions = {}): Promise<OwnedLab> {
  const dir = await claimFolder(options.dir);
  const supervisor = new Supervisor(dir);
  const undo: (() => unknown)[] = [];
  async function stop(): Promise<void> {
    await supervisor.close();
    for (const step of undo.splice(0).reverse()) await step();
    if (!options.dir) await rm(dir, { recursive: true, force: true, maxRetries: 3 });
  }
  try {
    return { ...(await assemble(dir, supervisor, undo, options)), stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

async function assemble(dir: string, supervisor: Supervisor, undo: (() => unknown)[], options: LabOptions) {
  const { argocd = {}, replicas: count = 1, serveArgs = [], readyDelay = 300, progress = () => {} } = options;

  progress('Starting etcd and the API server');
  const shared = { dir, readyDelay, etcdUrl: await startEtcd(supervisor) };
  const apiServerArgs = options.audit ? await prepareAudit(dir) : [];
  const clusters = new Map<string, Cluster>();
  undo.push(() => Promise.all([...clusters.values()].map(({ kubelet }) => kubelet.stop())));
  const home = await startCluster(supervisor, {
    ...shared,
    name: HOME_CLUSTER,
    apiServerArgs,
    prepare: (api) => createCrds(api, options.crds ?? process.env.WAVEGATE_LAB_CRDS),
  });
  clusters.set(HOME_CLUSTER, home);
  await home.api.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: DEFAULT_NAMESPACE } });

  const port = await freePort();
  const url = webhookUrl(port);
  const usual = Math.max(count, 1);
  const replicas = await defineReplicas(supervisor, home, { url, count: usual, args: serveArgs });
  const backends = replicas.map((replica) => replica.port);
  undo.push(await startLoadBalancer(port, backends));

  const expand = (name: string) => (name === NAME ? replicas.map((replica) => replica.name) : [name]);
  function clusterNamed(name: string): Cluster {
    const cluster = clusters.get(name);
    if (!cluster) throw new Error(`The lab has no cluster ${name}`);
    return cluster;
  }

  const control: Control = {
    processes: async () => supervisor.list(),
    async start(name, startOptions) {
      if (name === NAME) await installWavegate(home, url);
      const names = expand(name).slice(0, usual);
      await Promise.all(names.map((each) => supervisor.start(each, startOptions)));
    },
    async stop(name, signal) {
      await Promise.all(expand(name).map((each) => supervisor.stop(each, signal)));
    },
    async restart(name, startOptions) {
      await control.stop(name);
      await control.start(name, startOptions);
    },
    async signal(name, signal) {
      const pids = supervisor.list();
      for (const each of expand(name)) if (name !== NAME || pids[each]) supervisor.signal(each, signal);
    },
    async logs(name, containing = '') {
      const lines = expand(name).flatMap((each) => supervisor.logs(each).split('\n'));
      return lines.filter((line) => line && line.includes(containing)).join('\n');
    },
    async addCluster(name, labels) {
      if (clusters.has(name)) throw new Error(`The lab already has a cluster ${name}`);
      const cluster = await startCluster(supervisor, { ...shared, name });
      clusters.set(name, cluster);
      await home.api.apply(await cluster.secret(labels));
      return { server: cluster.server, kubeconfig: cluster.kubeconfig('admin') };
    },
    async removeCluster(name) {
      const cluster = clusterNamed(name);
      await home.api.delete('Secret', (await cluster.secret()).metadata.name);
      clusters.delete(name);
      await cluster.remove();
    },
    async journal(namespace) {
      const deliveries = [...clusters.values()].flatMap(({ kubelet }) => kubelet.journal(namespace));
      return deliveries.sort((a, b) => a.receivedAt - b.receivedAt);
    },
    async behave(namespace, workload, behaviour) {
      const [name, cluster = HOME_CLUSTER] = workload.split('/').reverse();
      clusterNamed(cluster).kubelet.behave(namespace, name!, behaviour);
    },
    forget: async (namespace) => clusters.forEach(({ kubelet }) => kubelet.forget(namespace)),
    now: async () => now(),
    program: findProgram,
  };

  if (count > 0) {
    progress('Starting Wavegate');
    await control.start(NAME);
  }
  if (argocd) progress('Starting Argo CD');
  const descriptor: Descriptor = {
    dir,
    kubeconfig: home.kubeconfig('admin'),
    wavegateKubeconfig: home.kubeconfig('wavegate'),
    webhookUrl: url,
    replicas,
    argocd: argocd ? await startArgoCd(supervisor, home, dir, argocd) : undefined,
  };
  await writeFile(descriptorFile(dir), JSON.stringify(descriptor, null, 2));
  undo.push(await serveControl(controlSocket(dir), control));
  return { ...descriptor, control, api: home.api };
}
