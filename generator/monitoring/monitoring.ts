import { ApiObject, Chart } from 'cdk8s';
import type { Construct } from 'constructs';
import { LABELS } from '../../api/install.js';
import { DEFAULT_NAMESPACE, NAME } from '../../api/names.js';
import { alertRules } from './alerts.js';
import { grafanaDashboard } from './grafana.js';

export interface WavegateMonitoringProps {
  /** @default argocd */
  readonly namespace?: string;
  /** Added to both objects, such as the label by which your Prometheus selects rules. */
  readonly labels?: Readonly<Record<string, string>>;
}

/** The alert rules as a PrometheusRule, and the dashboard as a ConfigMap for Grafana's sidecar. */
export class WavegateMonitoring extends Chart {
  constructor(scope: Construct, id: string, { namespace = DEFAULT_NAMESPACE, labels }: WavegateMonitoringProps = {}) {
    super(scope, id, { namespace });
    new ApiObject(this, 'alerts', {
      apiVersion: 'monitoring.coreos.com/v1',
      kind: 'PrometheusRule',
      metadata: { name: NAME, labels: { ...LABELS, ...labels } },
      spec: alertRules(),
    });
    new ApiObject(this, 'dashboard', {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: `${NAME}-grafana-dashboard`, labels: { ...LABELS, grafana_dashboard: '1', ...labels } },
      data: { [`${NAME}.json`]: `${JSON.stringify(grafanaDashboard(), null, 2)}\n` },
    });
  }
}
