import { Application, Canary, Fleet, Manifests, type CanaryProps } from '../../generator/index.js';

export const pod = { containers: [{ name: 'web', image: 'web:1', resources: { requests: { cpu: '100m' } } }] };
export const steps = [
  { weight: 10, pause: '5m' },
  { weight: 50, pause: '5m' },
] as const;
export const analysis = {
  prometheus: 'http://prometheus:9090',
  failureLimit: 1,
  metrics: [{ name: 'success', query: 'up', min: 0.99, max: 1 }],
};
const extras = {
  analysis,
  autoscaling: { minReplicas: 2, maxReplicas: 4 },
  hosts: ['shop.example.com'],
  gateways: ['istio-system/public'],
};
const held = [steps[0], { weight: 50, pause: 'indefinite' }] as const;
const gateUrl = 'http://flagger-loadtester.test/';

/** Every shape that the Canary construct can write. */
export const VARIANTS = {
  host: { engine: 'argo-rollouts', steps: held, analysis },
  subset: { engine: 'argo-rollouts', steps, splitBy: 'subset', ...extras },
  'blue-green': { engine: 'argo-rollouts', blueGreen: { preview: '5m' }, ...extras },
  'blue-green-held': { engine: 'argo-rollouts', blueGreen: { preview: 'indefinite' } },
  flagger: { engine: 'flagger', steps: held, gateUrl, ...extras },
  'flagger-blue-green': { engine: 'flagger', blueGreen: { preview: '5m' } },
} satisfies Record<string, Partial<CanaryProps>>;

/** A fleet of one Application that deploys one Canary, called `web`. */
export function oneCanary(props: Partial<CanaryProps>) {
  const fleet = new Fleet({ repoURL: 'https://git.example.com/shop.git', path: 'dist' });
  const files = new Manifests(fleet, 'web');
  const application = new Application(fleet, 'shop', { source: files.source });
  const canary = new Canary(files, 'web', { application, engine: 'argo-rollouts', pod, port: 80, ...props });
  return { fleet, files, application, canary, manifests: () => canary.objects.map((object) => object.toJson()) };
}
