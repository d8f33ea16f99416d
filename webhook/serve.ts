import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import type { Logger } from 'pino';
import { collectDefaultMetrics, Gauge, Registry } from 'prom-client';
import { serviceHost, shardName } from '../api/install.js';
import { admit } from './admission/admit.js';
import { Controller, type ControllerOptions } from './controller/controller.js';
import { DeletionOrder } from './controller/deletion-order.js';
import { rolloutMetrics } from './controller/metrics.js';
import type { KubeClient } from './kube/client.js';
import { LeaderElection, type Leadership } from './kube/leader-election.js';
import type { LeaseTimings } from './kube/lease-lock.js';
import { SELF_SUBJECT_REVIEWS } from './kube/resources.js';
import { admissionApp } from './server/admission-app.js';
import { httpsServerFor } from './server/express-server.js';
import { healthApp } from './server/health-app.js';
import { Listener } from './server/listener.js';
import { createLogger } from './server/logger.js';
import type { CertificateSource } from './tls/certificate-source.js';
import type { KeyPair } from './tls/certificates.js';
import { IssuedCertificate } from './tls/issued-certificate.js';
import { MountedCertificate } from './tls/mounted-certificate.js';
import type { Lifetimes } from './tls/renewal.js';

export interface ServeOptions extends Pick<ControllerOptions, 'shard' | 'prometheus' | 'notifyUrl'> {
  readonly client: KubeClient;
  /** Wavegate's and Argo CD's own namespace, then any others with Applications. */
  readonly namespaces: readonly [string, ...string[]];
  readonly url?: string;
  readonly host?: string;
  readonly port: number;
  readonly metricsPort: number;
  readonly tls: { readonly folder: string } | { readonly lifetimes: Lifetimes };
  /** Undefined makes this replica the leader with no election. */
  readonly election?: LeaseTimings;
  readonly shutdownDelayMs: number;
  readonly logLevel: string;
}

const ALWAYS_LEADER: Leadership = { isLeader: () => true, onChange: () => {} };

/** Runs the webhook and the controller until `stop` is aborted. */
export async function serve(options: ServeOptions, stop: AbortSignal): Promise<void> {
  const { client, namespaces, shard, prometheus, notifyUrl, host } = options;
  // V8 otherwise lets the heap grow to four times what is live before it collects.
  setFlagsFromString('--heap-growing-percent=30');
  const log = createLogger(options.logLevel);
  // Node's own report of a crash would print the error's message, which may quote a spec.
  process.on('uncaughtException', (err) => {
    log.fatal({ err }, 'crashed');
    process.exit(1);
  });

  const registry = new Registry();
  const deletions = new DeletionOrder(client, namespaces[0]);
  const app = admissionApp({
    // Nothing listens until the user is known.
    admit: (request) =>
      request.operation === 'DELETE' ? deletions.admit(request) : admit(request, { controllerUser: controllerUser! }),
    notify: (notices) => controller.notify(notices),
    log,
    registry,
  });
  const webhook = new Listener(httpsServerFor(app));
  const certificate = certificateSource(options, log, (pair) => webhook.server.setSecureContext(pair));
  const election = leaderElection(options, log);
  const leadership = election ?? ALWAYS_LEADER;
  const controller = new Controller({ client, log, namespaces, shard, leadership, prometheus, notifyUrl });
  addProcessMetrics(registry, leadership, certificate, shard);

  const problem = () => {
    if (stop.aborted) return 'shutting down';
    return webhook.server.listening ? certificate.problem : 'waiting for the API server';
  };
  const health = new Listener(
    http.createServer(healthApp(registry, () => rolloutMetrics(controller.rollouts), problem)),
  );
  const metricsPort = await health.listen(options.metricsPort, host);

  const controllerUser = await whoAmI(client, log, stop);
  if (controllerUser === undefined) return health.close();
  const port = await webhook.listen(options.port, host);
  certificate.start();
  log.info({ port, metricsPort, namespaces, shard, controllerUser }, 'listening');

  // A release is a write through the webhook, and filling the cache would compete with loading the certificate.
  await untilReady(problem, log, stop);
  if (!stop.aborted) {
    controller.start();
    election?.start();
    await once(stop, 'abort');
  }

  log.info('shutting down');
  const routedAway = sleep(options.shutdownDelayMs);
  webhook.shedConnections();
  await controller.stop();
  await election?.stop();
  await routedAway;
  await Promise.all([webhook.close(), certificate.stop(), health.close()]);
  client.close();
}

function certificateSource(
  { client, tls, url, namespaces: [namespace] }: ServeOptions,
  log: Logger,
  use: (pair: KeyPair) => void,
): CertificateSource {
  const common = { client, log, use, now: Date.now };
  if ('folder' in tls) return new MountedCertificate({ ...common, ...tls });
  const urlHosts = url === undefined ? [] : [new URL(url).hostname.replace(/^\[|\]$/g, '')];
  return new IssuedCertificate({ ...common, ...tls, namespace, hosts: [serviceHost(namespace), ...urlHosts] });
}

function leaderElection({ client, election: timings, shard, namespaces: [namespace] }: ServeOptions, log: Logger) {
  const lease = { namespace, name: shardName(shard) };
  const identity = `${hostname()}_${randomUUID()}`;
  return timings && new LeaderElection({ client, log, lease, identity, timings, now: () => performance.now() });
}

function addProcessMetrics(
  registry: Registry,
  leadership: Leadership,
  certificate: CertificateSource,
  shard = '',
): void {
  // Sampling the event loop every 10 ms, the default, would be most of the CPU used at rest.
  collectDefaultMetrics({ register: registry, eventLoopMonitoringPrecision: 500 });
  new Gauge({
    name: 'wavegate_leader',
    help: 'Whether this replica leads its shard.',
    labelNames: ['shard'],
    registers: [registry],
    collect() {
      this.set({ shard }, Number(leadership.isLeader()));
    },
  });
  new Gauge({
    name: 'wavegate_certificate_expiry_timestamp_seconds',
    help: 'When the certificate being served expires, or 0 with none.',
    registers: [registry],
    collect() {
      this.set((certificate.expiresAt ?? 0) / 1000);
    },
  });
}

/** Asks until the API server answers. Undefined means that the process was stopped first. */
async function whoAmI(client: KubeClient, log: Logger, signal: AbortSignal): Promise<string | undefined> {
  while (!signal.aborted) {
    try {
      const review = await client.create<{ status: { userInfo: { username: string } } }>(
        SELF_SUBJECT_REVIEWS,
        {},
        { signal, timeoutMs: 10_000 },
      );
      return review.status.userInfo.username;
    } catch (err) {
      if (!signal.aborted)
        log.error({ err }, 'waiting for the API server (Kubernetes 1.28 or later) to say who this process is');
      await sleep(1000, undefined, { signal }).catch(() => {});
    }
  }
  return undefined;
}

async function untilReady(problem: () => string | undefined, log: Logger, signal: AbortSignal): Promise<void> {
  for (let polls = 1; !signal.aborted; polls++) {
    const reason = problem();
    if (!reason) return log.info('ready');
    if (polls % 100 === 0) log.warn(`not ready: ${reason}`);
    await sleep(50);
  }
}
