import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseManifests } from './api.js';
import type { Cluster } from './cluster.js';
import { install } from './crds.js';
import { address, checkHttp, freePort, LOOPBACK } from './ports.js';
import { output } from './run.js';
import type { Supervisor } from './supervisor.js';

const ROOT = fileURLToPath(new URL('..', import.meta.url));
export const WAVEGATE_CLI = join(ROOT, 'lib', 'cli', 'main.js');

/** Replicas that are defined but not started, for tests that need more than the lab runs. */
const SPARE_REPLICAS = 2;

export interface Replica {
  /** Its process: `wavegate-0`, `wavegate-1` and so on. */
  name: string;
  port: number;
  metricsPort: number;
}

/** Brings lib/ up to date. Checking types is left to `npm run typecheck`. */
export async function buildWavegate(): Promise<void> {
  await output('npm', ['run', 'build', '--', '--noCheck'], { cwd: ROOT });
}

/** Applies what `wavegate manifests` prints for a webhook at this URL. */
export async function installWavegate(cluster: Cluster, url: string): Promise<void> {
  await install(cluster.api, parseManifests(await output(process.execPath, [WAVEGATE_CLI, 'manifests', '--url', url])));
}

export async function defineReplicas(
  supervisor: Supervisor,
  cluster: Cluster,
  { url, count, args }: { url: string; count: number; args: string[] },
): Promise<Replica[]> {
  const replicas: Replica[] = [];
  for (let index = 0; index < count + SPARE_REPLICAS; index++) {
    const [name, port, metricsPort] = [`wavegate-${index}`, await freePort(), await freePort()];
    const listen = ['--host', LOOPBACK, '--port', String(port), '--metrics-port', String(metricsPort)];
    supervisor.define(name, {
      file: process.execPath,
      args: [WAVEGATE_CLI, 'serve', '--url', url, ...listen, ...args],
      env: { KUBECONFIG: cluster.kubeconfig('wavegate') },
      checkReady: () => checkHttp(metricsPort, '/readyz'),
    });
    replicas.push({ name, port, metricsPort });
  }
  return replicas;
}

export const webhookUrl = (port: number): string => `https://${address(port)}`;
