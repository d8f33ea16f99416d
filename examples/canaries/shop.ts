import type { CanaryProps, FleetProps } from '../../generator/index.js';
import { Application, AppOfApps, Canary, Fleet, Manifests, WaveRollout } from '../../generator/index.js';

export interface ShopProps extends FleetProps {
  readonly tag: string;
  /**
   * The name of the rollout, and the start of every Application's and namespace's.
   * @default 'shop'
   */
  readonly name?: string;
}

type Strategy = Omit<CanaryProps, 'application' | 'pod' | 'port'>;

export const PROMETHEUS = 'http://prometheus.istio-system:9090';

/** The share of requests that fail, among those that the matchers pick. */
export const errorRate = (matchers: string) =>
  `(sum(rate(istio_requests_total{${matchers},response_code=~"5.."}[1m])) or vector(0))` +
  ` / sum(rate(istio_requests_total{${matchers}}[1m]))`;

/** A canary in staging and then, once that is promoted, one in production. */
export function shop({ tag, name = 'shop', ...props }: ShopProps, strategy: (namespace: string) => Strategy): Fleet {
  const fleet = new Fleet(props);
  const root = new AppOfApps(fleet, name);
  const waves = [{ name: 'staging' }, { name: 'prod' }];
  const rollout = new WaveRollout(root, 'rollout', { metadata: { name }, waves });

  for (const { name: wave } of waves) {
    const namespace = `${name}-${wave}`;
    const files = new Manifests(fleet, namespace);
    const application = new Application(root, namespace, {
      rollout,
      wave,
      source: files.source,
      destination: { namespace },
    });
    const resources = { requests: { cpu: '100m' } };
    const pod = { containers: [{ name: 'web', image: `registry.example.com/web:${tag}`, resources }] };
    new Canary(files, 'web', { application, pod, port: 8080, ...strategy(namespace) });
  }
  return fleet;
}
