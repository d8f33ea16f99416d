import type { Command } from 'commander';
import { readFile } from 'node:fs/promises';
import { parseDuration } from '../api/duration.js';
import {
  checkHttpUrl,
  checkNamespaces,
  checkShard,
  checkWebhookUrl,
  METRICS_PORT,
  WEBHOOK_PORT,
} from '../api/install.js';
import { checkLeaseTimings } from '../webhook/kube/leader-election.js';
import type { ServeOptions } from '../webhook/serve.js';
import { connection } from './connection.js';
import { boolean, duration, durationOption, integer, list, logLevelOption } from './flag-values.js';

/** Certificates count in whole seconds, and are renewed with a third of their life left. */
const MIN_LIFETIME = '5s';

interface Flags {
  readonly url?: string;
  readonly host?: string;
  readonly port: number;
  readonly metricsPort: number;
  readonly applicationNamespaces?: string[];
  readonly shard?: string;
  readonly leaderElect: boolean;
  readonly leaderElectLeaseDuration: number;
  readonly leaderElectRenewDeadline: number;
  readonly leaderElectRetryPeriod: number;
  readonly leaderElectResourceLock: string;
  readonly tlsCertDir?: string;
  readonly tlsCertLifetime: number;
  readonly tlsCaLifetime: number;
  readonly prometheusUrl?: string;
  readonly prometheusTokenFile?: string;
  readonly prometheusBasicAuthFile?: string;
  readonly prometheusCaFile?: string;
  readonly notifyUrlFile?: string;
  readonly shutdownDelay?: number;
  readonly logLevel?: string;
}

export function define(command: Command): void {
  command
    .option('--url <url>', 'base URL at which the API server calls this process; its host joins the certificate')
    .option('--host <address>', 'address that both ports listen on (default: all)')
    .option('--port <port>', 'HTTPS port of the webhook', integer(0, 65_535), WEBHOOK_PORT)
    .option('--metrics-port <port>', 'HTTP port of /healthz, /readyz and /metrics', integer(0, 65_535), METRICS_PORT)
    .option('--application-namespaces <names>', 'other namespaces with Applications and WaveRollouts', list)
    .option('--shard <name>', 'run the rollouts labelled with this shard, under a Lease of its own')
    .option('--leader-elect [boolean]', 'elect a leader; false is safe only with a single replica', boolean, true)
    .addOption(
      durationOption('--leader-elect-lease-duration <duration>', 'how long followers wait for a silent leader', '15s'),
    )
    .addOption(
      durationOption('--leader-elect-renew-deadline <duration>', 'how long a leader acts without renewing', '10s'),
    )
    .addOption(durationOption('--leader-elect-retry-period <duration>', 'time between renewals', '2s'))
    .option('--leader-elect-resource-lock <kind>', 'kind of lock', 'leases')
    .option('--tls-cert-dir <folder>', 'serve tls.crt and tls.key from this folder, and issue nothing')
    .addOption(
      durationOption('--tls-cert-lifetime <duration>', 'life of an issued certificate', '2160h').conflicts(
        'tlsCertDir',
      ),
    )
    .addOption(durationOption('--tls-ca-lifetime <duration>', 'life of an issued CA', '43800h').conflicts('tlsCertDir'))
    .option('--prometheus-url <url>', 'Prometheus that answers checks')
    .option('--prometheus-token-file <path>', 'file with a bearer token for Prometheus')
    .option('--prometheus-basic-auth-file <path>', 'file with user:password for Prometheus')
    .option('--prometheus-ca-file <path>', "file with the CA of Prometheus's certificate")
    .option('--notify-url-file <path>', 'file with the URL that receives notifications; it may appear later')
    .option('--shutdown-delay <duration>', 'how long to go on answering after SIGTERM (default: none)', duration)
    .addOption(logLevelOption())
    .action(async (flags: Flags) => {
      const options = serveOptions(flags);
      const { client, namespace } = connection(command);
      const namespaces = checkNamespaces(namespace, flags.applicationNamespaces);
      const { serve } = await import('../webhook/serve.js');
      const stop = new AbortController();
      // A second signal ends the process at once.
      for (const signal of ['SIGTERM', 'SIGINT']) process.once(signal, () => stop.abort());
      await serve({ ...options, client, namespaces }, stop.signal);
      process.exit();
    });
}

function serveOptions(flags: Flags): Omit<ServeOptions, 'client' | 'namespaces'> {
  const {
    host,
    port,
    metricsPort,
    tlsCertDir: folder,
    tlsCertLifetime: certificateMs,
    tlsCaLifetime: caMs,
    notifyUrlFile,
  } = flags;
  if (Math.min(certificateMs, caMs) < parseDuration(MIN_LIFETIME)) {
    throw new Error(`--tls-cert-lifetime and --tls-ca-lifetime must be at least ${MIN_LIFETIME}`);
  }
  return {
    host,
    port,
    metricsPort,
    url: flags.url === undefined ? undefined : checkWebhookUrl(flags.url),
    shard: flags.shard === undefined ? undefined : checkShard(flags.shard),
    tls: folder === undefined ? { lifetimes: { certificateMs, caMs } } : { folder },
    election: election(flags),
    prometheus: prometheus(flags),
    notifyUrl: notifyUrlFile === undefined ? undefined : () => readOptional(notifyUrlFile),
    shutdownDelayMs: flags.shutdownDelay ?? 0,
    logLevel: flags.logLevel ?? 'info',
  };
}

function election(flags: Flags): ServeOptions['election'] {
  const lock = flags.leaderElectResourceLock;
  if (lock !== 'leases') {
    const removed = /^(endpoints|configmaps)(leases)?$/.test(lock);
    const cause = removed ? `Kubernetes removed the ${lock} lock` : `there is no ${JSON.stringify(lock)} lock`;
    throw new Error(`--leader-elect-resource-lock: ${cause}; use leases`);
  }
  const timings = checkLeaseTimings({
    leaseDurationMs: flags.leaderElectLeaseDuration,
    renewDeadlineMs: flags.leaderElectRenewDeadline,
    retryPeriodMs: flags.leaderElectRetryPeriod,
  });
  return flags.leaderElect ? timings : undefined;
}

function prometheus(flags: Flags): ServeOptions['prometheus'] {
  const {
    prometheusUrl: url,
    prometheusTokenFile: tokenFile,
    prometheusBasicAuthFile: basicAuthFile,
    prometheusCaFile: caFile,
  } = flags;
  if (tokenFile && basicAuthFile)
    throw new Error('give --prometheus-token-file or --prometheus-basic-auth-file, not both');
  if (url !== undefined) return { url: checkHttpUrl('the Prometheus URL', url), tokenFile, basicAuthFile, caFile };
  if (tokenFile || basicAuthFile || caFile) throw new Error('the Prometheus credential files need --prometheus-url');
  return undefined;
}

/** A Secret mounted as optional has no file until someone creates it. */
async function readOptional(path: string): Promise<string | undefined> {
  try {
    return (await readFile(path, 'utf8')).trim() || undefined;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    throw error;
  }
}
