import { App } from 'cdk8s';
import { Argument, type Command } from 'commander';
import { alertRules } from '../generator/monitoring/alerts.js';
import { grafanaDashboard } from '../generator/monitoring/grafana.js';
import { WavegateMonitoring } from '../generator/monitoring/monitoring.js';
import { toYaml, toYamlStream } from '../generator/yaml.js';
import type { ConnectionOptions } from './connection.js';

const OUTPUTS = {
  alerts: () => toYaml(alertRules()),
  grafana: () => `${JSON.stringify(grafanaDashboard(), null, 2)}\n`,
  manifests: (namespace?: string) =>
    toYamlStream(new WavegateMonitoring(new App(), 'monitoring', { namespace }).toJson()),
};

export function define(command: Command): void {
  const what = 'a Prometheus rules file, a Grafana dashboard, or both as a PrometheusRule and a ConfigMap';
  command
    .description('Print alert rules or a Grafana dashboard. It reads no cluster.')
    .addArgument(new Argument('<what>', what).choices(Object.keys(OUTPUTS)))
    .action((output: keyof typeof OUTPUTS) => {
      process.stdout.write(OUTPUTS[output](command.optsWithGlobals<ConnectionOptions>().namespace));
    });
}
