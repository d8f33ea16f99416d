import { ApiObject } from 'cdk8s';
import { k8s } from 'cdk8s-plus-27';
import type { Construct } from 'constructs';
import { LABELS, METRICS_PORT, WEBHOOK_PORT } from '../../api/install.js';
import { NAME } from '../../api/names.js';
import { metadata } from './metadata.js';
import type { Settings } from './settings.js';

export const SERVICE_PORT = 443;

/** The Service, over the pods of every shard, and the optional objects that go with it. */
export function addNetwork(scope: Construct, { namespace, networkPolicy, serviceMonitor }: Settings): void {
  const named = (port: string) => k8s.IntOrString.fromString(port);
  const only = (port: number) => [{ protocol: 'TCP', port: k8s.IntOrString.fromNumber(port) }];

  new k8s.KubeService(scope, 'service', {
    metadata: metadata('workload', NAME, namespace),
    spec: {
      selector: LABELS,
      ports: [
        { name: 'webhook', port: SERVICE_PORT, targetPort: named('webhook') },
        { name: 'metrics', port: METRICS_PORT, targetPort: named('metrics') },
      ],
    },
  });

  if (networkPolicy) {
    new k8s.KubeNetworkPolicy(scope, 'network-policy', {
      metadata: metadata('workload', NAME, namespace),
      spec: {
        podSelector: { matchLabels: LABELS },
        policyTypes: ['Ingress'],
        ingress: [
          // No selector can name the API server, which usually runs outside the pod network.
          { ports: only(WEBHOOK_PORT), from: networkPolicy.apiServerCidrs?.map((cidr) => ({ ipBlock: { cidr } })) },
          { ports: only(METRICS_PORT), from: [{ namespaceSelector: {} }] },
        ],
      },
    });
  }

  if (serviceMonitor) {
    new ApiObject(scope, 'service-monitor', {
      apiVersion: 'monitoring.coreos.com/v1',
      kind: 'ServiceMonitor',
      metadata: metadata('workload', NAME, namespace),
      // Without honorLabels, a target label of the same name, such as `shard`, would replace Wavegate's own.
      spec: {
        selector: { matchLabels: LABELS },
        endpoints: [{ port: 'metrics', path: '/metrics', honorLabels: true }],
      },
    });
  }
}
