import { ApiObject, JsonPatch } from 'cdk8s';
import { describe, expect, test } from 'vitest';
import type { CanaryProps } from '../../../generator/index.js';
import { analysis, oneCanary, pod, steps, VARIANTS } from '../../support/canary-variants.js';

const specOf = (variant: keyof typeof VARIANTS, kind: string) =>
  oneCanary(VARIANTS[variant])
    .manifests()
    .find((manifest) => manifest.kind === kind).spec;

const JOB =
  'ConfigMap/web-promoted ServiceAccount/web-promoted Role/web-promoted RoleBinding/web-promoted Job/web-promoted';
const HPA = 'HorizontalPodAutoscaler/web';

test.each<[keyof typeof VARIANTS, string, string]>([
  [
    'host',
    'Rollout/web Service/web Service/web-canary VirtualService/web AnalysisTemplate/web',
    'Service/web Service/web-canary VirtualService/web',
  ],
  [
    'subset',
    `Rollout/web Service/web DestinationRule/web VirtualService/web AnalysisTemplate/web ${HPA}`,
    'DestinationRule/web VirtualService/web',
  ],
  ['blue-green-held', 'Rollout/web Service/web Service/web-preview', 'Service/web Service/web-preview'],
  [
    'flagger',
    `Deployment/web Canary/web ${HPA} MetricTemplate/web-success-min MetricTemplate/web-success-max ${JOB}`,
    'Deployment/web',
  ],
])('%s writes its objects, and tells the Application what the engine changes', (variant, written, ignored) => {
  const { canary, application } = oneCanary(VARIANTS[variant]);
  const names = (objects: readonly { kind: string; name?: string }[]) =>
    objects.map(({ kind, name }) => `${kind}/${name}`).join(' ');
  expect(names(canary.objects)).toBe(written);
  expect(names(canary.ignoreDifferences)).toBe(ignored);
  expect(application.toJson().spec).toMatchObject({
    ignoreDifferences: canary.ignoreDifferences,
    syncPolicy: { syncOptions: ['ApplyOutOfSyncOnly=true'] },
  });
});

describe('Argo Rollouts', () => {
  test('steps through the weights on a named route that starts at 100/0', () => {
    expect(specOf('host', 'Rollout').strategy.canary).toMatchObject({
      stableService: 'web',
      canaryService: 'web-canary',
      trafficRouting: { istio: { virtualService: { name: 'web', routes: ['primary'] } } },
      steps: [{ setWeight: 10 }, { pause: { duration: '300s' } }, { setWeight: 50 }, { pause: {} }],
      analysis: { templates: [{ templateName: 'web' }], startingStep: 1 },
    });
    const route = [
      { destination: { host: 'web', subset: 'stable' }, weight: 100 },
      { destination: { host: 'web', subset: 'canary' }, weight: 0 },
    ];
    expect(specOf('subset', 'VirtualService')).toEqual({
      hosts: ['web', 'shop.example.com'],
      gateways: ['mesh', 'istio-system/public'],
      http: [{ name: 'primary', route }],
    });
    expect(specOf('subset', 'Rollout')).not.toHaveProperty('replicas');
  });

  test('switches after the preview and an analysis that ends, or waits to be promoted', () => {
    expect(specOf('blue-green', 'Rollout').strategy.blueGreen).toMatchObject({ autoPromotionSeconds: 300 });
    expect(specOf('blue-green', 'AnalysisTemplate').metrics).toMatchObject([{ count: 5, interval: '60s' }]);
    expect(specOf('blue-green-held', 'Rollout').strategy).toEqual({
      blueGreen: { activeService: 'web', previewService: 'web-preview', autoPromotionEnabled: false },
    });
  });

  test('passes a measurement only if it has data and every series is in range', () => {
    const metrics = [{ name: 'errors', query: 'errors{hash="$podHash"}', max: 0 }];
    expect(
      oneCanary({ steps, analysis: { ...analysis, metrics } })
        .manifests()
        .at(-1).spec.metrics,
    ).toMatchObject([
      {
        successCondition: 'len(result) > 0 && all(result, {!isInf(#) && # <= 0})',
        provider: { prometheus: { query: 'errors{hash="{{args.pod-hash}}"}' } },
      },
    ]);
  });
});

describe('Flagger', () => {
  test('steps at the pause, judges the worst series, and waits at its gate', () => {
    expect(specOf('flagger', 'Canary').analysis).toMatchObject({
      interval: '300s',
      stepWeights: [10, 50],
      threshold: 2,
      metrics: [{ thresholdRange: { min: 0.99 } }, { thresholdRange: { max: 1 } }],
      webhooks: [
        { type: 'confirm-promotion', url: 'http://flagger-loadtester.test/gate/check' },
        { type: 'post-rollout', url: 'http://flagger-loadtester.test/gate/close' },
      ],
    });
    expect(specOf('flagger', 'MetricTemplate').query).toBe('min(up) + 0 * sum(up)');
    expect(specOf('flagger', 'Deployment')).not.toHaveProperty('replicas');
  });

  test('previews for a number of intervals', () => {
    expect(specOf('flagger-blue-green', 'Canary').analysis).toEqual({ interval: '60s', iterations: 5, threshold: 1 });
  });
});

test('the revision follows the pod and the configuration that it reads, and nothing else', () => {
  function revision({ settings = 'a', other = 'a', image = 'web:1', weight = 10 }) {
    const envFrom = [{ configMapRef: { name: 'settings' } }];
    const { files, canary, manifests } = oneCanary({
      engine: 'flagger',
      steps: [{ weight, pause: '1m' }],
      pod: { containers: [{ name: 'web', image: 'web:1', envFrom }] },
    });
    canary.objects[0]?.addJsonPatch(JsonPatch.replace('/spec/template/spec/containers/0/image', image));
    for (const [name, value] of Object.entries({ settings, other })) {
      new ApiObject(files, name, { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data: { value } });
    }
    const [deployment, , awaited] = manifests();
    expect(deployment.spec.template.metadata.annotations).toEqual({ 'wavegate.dev/revision': awaited.data.REVISION });
    return awaited.data.REVISION;
  }
  const changes = [{ other: 'b' }, { weight: 20 }, { settings: 'b' }, { image: 'web:2' }];
  expect(changes.map((change) => revision(change) === revision({}))).toEqual([true, true, false, false]);
});

const query = (text: string) => ({ ...analysis, metrics: [{ name: 'm', query: text, max: 1 }] });

test.each<[string, Partial<CanaryProps>]>([
  ['either steps or blueGreen', {}],
  ['weights must rise', { steps: steps.toReversed() }],
  ['steps.0.pause: write 30s', { steps: [{ weight: 5, pause: '5 minutes' }] }],
  ['name: use lower-case', { steps, name: 'Web' }],
  ['podLabels.app', { steps, podLabels: { app: 'other' } }],
  ['a gateway needs hosts', { steps, gateways: ['public'] }],
  ['resources.requests.cpu', { ...VARIANTS.subset, pod: { containers: [{ ...pod.containers[0]!, resources: {} }] } }],
  ['pause longer', { steps: [{ weight: 5, pause: '2m' }], analysis }],
  ['as a template', { steps, analysis: query('up{a="{{b}}"}') }],
  ['the same pause', { engine: 'flagger', steps: [steps[0], { weight: 50, pause: '1m' }] }],
  ['only the last step', { ...VARIANTS.flagger, steps: [{ weight: 5, pause: 'indefinite' }, ...steps] }],
  ['needs gateUrl', { ...VARIANTS.flagger, gateUrl: undefined }],
  ['instead of replicas', { engine: 'flagger', steps, replicas: 3 }],
  ['shortest interval', { engine: 'flagger', steps: [{ weight: 5, pause: '5s' }] }],
  ['comment', { engine: 'flagger', steps, analysis: query('up # why\n> 0') }],
])('synth names the construct and says: %s', (cure, props) => {
  expect(() => oneCanary(props).fleet.files()).toThrow(new RegExp(`\\[web/web\\] .*${cure}`));
});
