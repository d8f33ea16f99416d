import { readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { parse } from 'yaml';
import type { Session } from '../../lab/session.js';
import { writeFiles } from '../../lab/git-repo.js';
import { address, freePort } from '../../lab/ports.js';
import { FaultyProxy } from './proxy.js';

/** Short, so that rollouts get on between faults. */
const LEASE = [
  '--leader-elect-lease-duration=3s',
  '--leader-elect-renew-deadline=2s',
  '--leader-elect-retry-period=400ms',
];

export interface ProxiedReplica {
  name: string;
  proxy: FaultyProxy;
  /** Does nothing if it is running. */
  start(options?: { wait: boolean }): Promise<void>;
}

/** One of the lab's replicas, set up to reach the API server through a proxy of its own. */
export async function proxiedReplica({ lab, dir }: Session, name: string): Promise<ProxiedReplica> {
  const config = parse(await readFile(lab.wavegateKubeconfig, 'utf8')) as {
    clusters: { cluster: { server: string } }[];
  };
  const { cluster } = config.clusters[0]!;
  const serving = (extension: string) => readFile(join(dirname(lab.wavegateKubeconfig), `apiserver.${extension}`));
  const tls = { cert: await serving('crt'), key: await serving('key') };
  const proxy = new FaultyProxy(Number(new URL(cluster.server).port), tls);
  const port = await freePort();
  await proxy.listen(port);
  cluster.server = `https://${address(port)}`;
  await writeFiles(dir, { [`${name}.kubeconfig`]: config });
  const env = { KUBECONFIG: join(dir, `${name}.kubeconfig`) };
  return { name, proxy, start: (options) => lab.control.start(name, { args: LEASE, env, ...options }) };
}
