import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { DEFAULT_NAMESPACE, NAME } from '../api/names.js';
import { Api, type Manifest } from './api.js';
import { writeFiles } from './git-repo.js';
import { HOME_CLUSTER } from './journal.js';
import { Kubelet } from './kubelet.js';
import { address, checkHttp, freePort, LOOPBACK } from './ports.js';
import { findProgram } from './programs.js';
import type { Supervisor } from './supervisor.js';

const serviceAccount = (name: string) => `system:serviceaccount:${DEFAULT_NAMESPACE}:${name}`;

/** Argo CD's components are admins. Wavegate has only what its own manifests grant. */
const IDENTITIES = {
  admin: { user: 'admin', groups: 'system:masters' },
  controller: { user: serviceAccount('argocd-application-controller'), groups: 'system:masters' },
  appset: { user: serviceAccount('argocd-applicationset-controller'), groups: 'system:masters' },
  'argocd-server': { user: serviceAccount('argocd-server'), groups: 'system:masters' },
  wavegate: {
    user: serviceAccount(NAME),
    groups: `system:serviceaccounts,system:serviceaccounts:${DEFAULT_NAMESPACE}`,
  },
};

export type Identity = keyof typeof IDENTITIES;

export interface ClusterOptions {
  name: string;
  /** The lab's folder. */
  dir: string;
  etcdUrl: string;
  readyDelay: number;
  apiServerArgs?: string[];
  /** Runs before the garbage collector starts, which would take 30 s to notice CRDs created later. */
  prepare?: (api: Api) => Promise<void>;
}

export interface Cluster {
  server: string;
  api: Api;
  kubelet: Kubelet;
  kubeconfig(identity: Identity): string;
  /** The Secret that makes this cluster a destination for Argo CD. */
  secret(labels?: Record<string, string>): Promise<Manifest>;
  remove(): Promise<void>;
}

/** Returns its client URL. */
export async function startEtcd(supervisor: Supervisor): Promise<string> {
  const port = await freePort();
  const url = `http://${address(port)}`;
  await supervisor.launch('etcd', {
    file: await findProgram('etcd'),
    args: [
      '--data-dir=etcd',
      '--unsafe-no-fsync',
      '--quota-backend-bytes=8000000000',
      `--listen-client-urls=${url}`,
      `--advertise-client-urls=${url}`,
      `--listen-peer-urls=http://${address(await freePort())}`,
    ],
    checkReady: () => checkHttp(port, '/health'),
  });
  return url;
}

/** Starts an API server, with its own part of etcd, its garbage collector and its stand-in kubelet. */
export async function startCluster(supervisor: Supervisor, options: ClusterOptions): Promise<Cluster> {
  const { name } = options;
  const dir = join(options.dir, 'clusters', name);
  const suffix = name === HOME_CLUSTER ? '' : `-${name}`;
  const port = await freePort();
  const server = `https://${address(port)}`;
  const caFile = join(dir, 'apiserver.crt');
  const adminToken = await writeCredentials(dir, server, caFile);
  const kubeconfig = (identity: Identity) => join(dir, `${identity}.kubeconfig`);

  await supervisor.launch(`apiserver${suffix}`, {
    file: await findProgram('kube-apiserver'),
    args: [
      `--etcd-servers=${options.etcdUrl}`,
      `--etcd-prefix=/${randomUUID()}`,
      `--cert-dir=${dir}`,
      `--bind-address=${LOOPBACK}`,
      `--advertise-address=${LOOPBACK}`,
      `--secure-port=${port}`,
      '--endpoint-reconciler-type=none',
      '--service-cluster-ip-range=10.96.0.0/16',
      `--token-auth-file=${join(dir, 'tokens.csv')}`,
      '--authorization-mode=RBAC',
      '--disable-admission-plugins=ServiceAccount',
      '--service-account-issuer=https://lab.invalid',
      `--service-account-key-file=${join(dir, 'service-accounts.key')}`,
      `--service-account-signing-key-file=${join(dir, 'service-accounts.key')}`,
      // Otherwise open watches keep it alive for a minute after SIGTERM.
      '--shutdown-watch-termination-grace-period=1s',
      ...(options.apiServerArgs ?? []),
    ],
    env: { GOGC: '200' },
    async checkReady() {
      // A new client each time, since the server writes its certificate as it starts.
      const { client } = Api.connect(kubeconfig('admin'));
      try {
        await client.transport.open({ method: 'GET', path: '/readyz' });
      } finally {
        client.close();
      }
    },
  });
  const api = Api.connect(kubeconfig('admin'));
  await options.prepare?.(api);
  await supervisor.launch(`garbage-collector${suffix}`, {
    file: await findProgram('kube-controller-manager'),
    args: [
      `--kubeconfig=${kubeconfig('admin')}`,
      '--secure-port=0',
      '--leader-elect=false',
      '--controllers=garbagecollector,namespace,clusterrole-aggregation',
      '--kube-api-qps=200',
      '--kube-api-burst=400',
    ],
  });

  const kubelet = new Kubelet(api, name, options.readyDelay);
  kubelet.start();
  return {
    server,
    api,
    kubelet,
    kubeconfig,
    async secret(labels) {
      const config = { bearerToken: adminToken, tlsClientConfig: { caData: await readFile(caFile, 'base64') } };
      return {
        apiVersion: 'v1',
        kind: 'Secret',
        metadata: { name: `cluster-${name}`, labels: { ...labels, 'argocd.argoproj.io/secret-type': 'cluster' } },
        stringData: { name, server, config: JSON.stringify(config) },
      };
    },
    async remove() {
      await kubelet.stop();
      api.client.close();
      await supervisor.remove(`garbage-collector${suffix}`);
      await supervisor.remove(`apiserver${suffix}`);
      await rm(dir, { recursive: true, force: true });
    },
  };
}

/** Writes the server's keys and a kubeconfig for each identity. Returns the admin's token. */
async function writeCredentials(dir: string, server: string, caFile: string): Promise<string> {
  const identities = Object.entries(IDENTITIES).map(([id, identity]) => ({
    id,
    token: `${id}-${randomUUID()}`,
    ...identity,
  }));
  const kubeconfig = (token: string) => ({
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'lab',
    clusters: [{ name: 'lab', cluster: { server, 'certificate-authority': caFile } }],
    users: [{ name: 'lab', user: { token } }],
    contexts: [{ name: 'lab', context: { cluster: 'lab', user: 'lab', namespace: DEFAULT_NAMESPACE } }],
  });
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  await writeFiles(dir, {
    'service-accounts.key': privateKey.export({ type: 'pkcs1', format: 'pem' }),
    'tokens.csv': identities.map(({ id, token, user, groups }) => `${token},${user},${id},"${groups}"\n`).join(''),
    ...Object.fromEntries(identities.map(({ id, token }) => [`${id}.kubeconfig`, kubeconfig(token)])),
  });
  return identities.find(({ id }) => id === 'admin')!.token;
}
