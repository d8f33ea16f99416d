import { App } from 'cdk8s';
import { Command } from 'commander';
import { Construct } from 'constructs';
import { describe, expect, test } from 'vitest';
import { define } from '../../../cli/serve.js';
import { WavegateInstall, type WavegateInstallProps } from '../../../generator/install/install.js';

interface Rendered {
  kind: string;
  metadata: { name: string; namespace?: string; annotations: Record<string, string> };
  rules?: { resources: string[]; resourceNames?: string[] }[];
  spec?: { template: { metadata: { labels: object }; spec: { containers: { args: string[] }[] } } };
}

const render = (props?: WavegateInstallProps, scope: Construct = new App()) =>
  new WavegateInstall(scope, 'install', props).toJson() as Rendered[];
const ofKind = (objects: Rendered[], kind: string) => objects.filter((object) => object.kind === kind);
const serveCommand = () => {
  const command = new Command()
    .option('-n, --namespace <name>')
    .exitOverride()
    .configureOutput({ writeErr() {} });
  define(command);
  return command;
};

describe('the install', () => {
  test('is the same wherever the construct sits, and leaves keys and the caBundle to run time', () => {
    const text = JSON.stringify(render());
    expect(JSON.stringify(render({}, new Construct(new App(), 'elsewhere')))).toBe(text);
    expect(text).not.toMatch(/"(caBundle|data|stringData)"/);
  });

  test('is synced before objects with no sync wave, the webhook configuration together with the Deployment', () => {
    const waves = new Map(
      render().map(({ kind, metadata }) => [kind, Number(metadata.annotations['argocd.argoproj.io/sync-wave'])]),
    );
    expect(Math.max(...waves.values())).toBeLessThan(0);
    expect(waves.get('MutatingWebhookConfiguration')).toBe(waves.get('Deployment'));
  });

  test('keeps a replica up through an update, a drain and the loss of a node', () => {
    const objects = render();
    const [deployment] = ofKind(objects, 'Deployment');
    const selector = { matchLabels: deployment!.spec!.template.metadata.labels };
    const spread = [{ topologyKey: 'kubernetes.io/hostname', labelSelector: selector }];
    expect(deployment!.spec).toMatchObject({
      replicas: 2,
      strategy: { type: 'RollingUpdate', rollingUpdate: { maxSurge: 1, maxUnavailable: 0 } },
      template: { spec: { topologySpreadConstraints: spread } },
    });
    expect(ofKind(objects, 'PodDisruptionBudget')).toMatchObject([{ spec: { selector, maxUnavailable: 1 } }]);
  });

  test('has a NetworkPolicy and a ServiceMonitor only on request', () => {
    const optional = (objects: Rendered[]) => [
      ...ofKind(objects, 'NetworkPolicy'),
      ...ofKind(objects, 'ServiceMonitor'),
    ];
    expect(optional(render())).toEqual([]);
    const ingress = [
      { ports: [{ port: 8443 }], from: [{ ipBlock: { cidr: '10.0.0.0/28' } }] },
      { ports: [{ port: 8080 }] },
    ];
    expect(
      optional(render({ networkPolicy: { apiServerCidrs: ['10.0.0.0/28'] }, serviceMonitor: true })),
    ).toMatchObject([
      { spec: { policyTypes: ['Ingress'], ingress } },
      { spec: { endpoints: [{ port: 'metrics', path: '/metrics' }] } },
    ]);
  });

  test('with a URL has no pods', () => {
    const objects = render({ url: 'https://gate.example.com:8443/' });
    expect([...ofKind(objects, 'Deployment'), ...ofKind(objects, 'Service')]).toEqual([]);
    expect(JSON.stringify(objects)).toContain('"url":"https://gate.example.com:8443/mutate"');
  });

  test('gives each shard a Deployment and a Lease, with arguments that serve understands', () => {
    const prometheus = { url: 'https://prometheus.example.com', auth: 'token' as const, ca: true };
    const objects = render({
      shards: ['eu'],
      applicationNamespaces: ['b', 'argocd', 'a'],
      prometheus,
      certManagerIssuer: 'ClusterIssuer/ca',
    });
    const deployments = ofKind(objects, 'Deployment');
    expect(deployments.map(({ metadata }) => metadata.name)).toEqual(['wavegate', 'wavegate-eu']);

    const command = serveCommand();
    expect(command.parseOptions(deployments[1]!.spec!.template.spec.containers[0]!.args)).toEqual({
      operands: ['serve'],
      unknown: [],
    });
    expect(command.opts()).toMatchObject({
      shard: 'eu',
      applicationNamespaces: ['a', 'b'],
      tlsCertDir: '/etc/wavegate/tls',
    });

    const rules = ofKind(objects, 'Role').flatMap((role) => role.rules ?? []);
    expect(rules.filter(({ resources }) => resources.includes('leases'))).toMatchObject([
      { resourceNames: ['wavegate', 'wavegate-eu'] },
    ]);
    expect(rules.filter(({ resources }) => resources.includes('secrets'))).toEqual([]);
    expect(ofKind(objects, 'RoleBinding').map(({ metadata }) => metadata.namespace)).toEqual(['argocd', 'a', 'b']);
  });

  test.each<[WavegateInstallProps, string]>([
    [{ url: 'http://gate' }, 'https://'],
    [{ url: 'https://gate', replicas: 3 }, 'cannot take replicas'],
    [{ applicationNamespaces: ['team-*'] }, 'one exact name'],
    [{ shards: ['EU'] }, 'not a shard name'],
    [{ prometheus: { url: 'https://me:secret@prometheus' } }, 'must not hold a user or password'],
    [{ networkPolicy: { apiServerCidrs: ['10.0.0.1'] } }, 'not a CIDR'],
  ])('refuses %j', (props, message) => {
    expect(() => render(props)).toThrow(message);
  });
});

test("serve elects a leader with the defaults of Kubernetes' own components", () => {
  expect(serveCommand().opts()).toMatchObject({
    leaderElect: true,
    leaderElectLeaseDuration: 15_000,
    leaderElectRenewDeadline: 10_000,
    leaderElectRetryPeriod: 2000,
    leaderElectResourceLock: 'leases',
  });
});

test.each([
  ['--leader-elect-resource-lock=endpoints', 'Kubernetes removed the endpoints lock'],
  ['--leader-elect-resource-lock=configmaps', 'Kubernetes removed the configmaps lock'],
  ['--leader-elect-lease-duration=10s', 'must be longer than --leader-elect-renew-deadline'],
  ['--leader-elect-retry-period=9s', '1.2 times'],
  ['--leader-elect-retry-period=0s', 'above zero'],
  ['--leader-elect=maybe', 'true or false'],
  ['--port=70000', 'from 0 to 65535'],
  ['--tls-cert-lifetime=1s', 'at least 5s'],
  ['--prometheus-token-file=token', 'need --prometheus-url'],
])('serve refuses %s', async (flag, message) => {
  // Should a flag be accepted, there is no cluster to reach.
  const command = serveCommand().setOptionValue('kubeconfig', '/dev/null');
  await expect(command.parseAsync([flag], { from: 'user' })).rejects.toThrow(message);
});
