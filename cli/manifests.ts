import { App } from 'cdk8s';
import { Option, type Command } from 'commander';
import { WavegateInstall } from '../generator/install/install.js';
import { DEFAULT_IMAGE, type WavegateInstallProps } from '../generator/install/settings.js';
import { toYamlStream } from '../generator/yaml.js';
import { integer, list, logLevelOption, manifestFormatOption, repeated } from './flag-values.js';

interface Flags extends Omit<WavegateInstallProps, 'networkPolicy'> {
  readonly shard?: string[];
  readonly serveArg?: string[];
  readonly networkPolicy?: true | string[];
  readonly prometheusUrl?: string;
  readonly prometheusAuth?: 'token' | 'basic';
  readonly prometheusCa?: boolean;
  readonly output: 'yaml' | 'json';
}

export function define(command: Command): void {
  command
    .description('Print the install, for namespace argocd unless -n names another. It reads no cluster.')
    .option('--image <image>', 'image built from the Dockerfile', DEFAULT_IMAGE)
    .option('--url <url>', 'base URL of a Wavegate outside the cluster; no Deployment or Service is printed')
    .option('--replicas <count>', 'replicas of each Deployment (default: 2)', integer(1, 100))
    .option('--application-namespaces <names>', 'other namespaces with Applications and WaveRollouts', list)
    .option('--shard <names>', 'add a Deployment for each of these shards', list)
    .option('--cert-manager-issuer <name>', 'take the certificate from this Issuer, or ClusterIssuer/NAME')
    .option(
      '--network-policy [cidrs]',
      "add a NetworkPolicy; with the API server's CIDRs, only they reach the webhook",
      list,
    )
    .option('--service-monitor', 'add a ServiceMonitor for the Prometheus Operator')
    .option('--prometheus-url <url>', 'Prometheus that answers checks')
    .addOption(
      new Option('--prometheus-auth <kind>', 'use key token or basic-auth of Secret wavegate-prometheus').choices([
        'token',
        'basic',
      ]),
    )
    .option('--prometheus-ca', 'trust key ca.crt of Secret wavegate-prometheus')
    .addOption(logLevelOption())
    .option('--serve-arg <arg>', 'pass one more argument to `serve`; repeatable', repeated)
    .addOption(manifestFormatOption())
    .action(() => {
      process.stdout.write(render(command.optsWithGlobals<Flags>()));
    });
}

function render(flags: Flags): string {
  const { prometheusUrl: url, prometheusAuth: auth, prometheusCa: ca, networkPolicy } = flags;
  if (url === undefined && (auth || ca)) throw new Error('--prometheus-auth and --prometheus-ca need --prometheus-url');
  const items: object[] = new WavegateInstall(new App(), 'wavegate', {
    ...flags,
    shards: flags.shard,
    serveArgs: flags.serveArg,
    networkPolicy: networkPolicy && { apiServerCidrs: networkPolicy === true ? undefined : networkPolicy },
    prometheus: url === undefined ? undefined : { url, auth, ca },
  }).toJson();
  if (flags.output === 'json') return `${JSON.stringify({ apiVersion: 'v1', kind: 'List', items }, null, 2)}\n`;
  return toYamlStream(items);
}
