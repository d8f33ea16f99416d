import { App, Chart, JsonPatch, Lazy, Testing } from 'cdk8s';
import { expect, test } from 'vitest';
import { Application, type ApplicationProps, AppProject, param, WaveRollout } from '../../../generator/index.js';
import { mistakesOf, newFleet, objectOf, repoURL, source } from './fleet-reader.js';

function render(props: ApplicationProps) {
  const { fleet, root } = newFleet();
  new Application(root, 'web', props);
  return objectOf(fleet, 'Application', 'web');
}

test('an Application has its wave labels and safe defaults', () => {
  expect(render({ rollout: 'elsewhere', wave: 2, source, destination: { namespace: 'web' } })).toEqual({
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Application',
    metadata: {
      name: 'web',
      namespace: 'argocd',
      labels: { 'wavegate.dev/rollout': 'elsewhere', 'wavegate.dev/wave': '2' },
      finalizers: ['resources-finalizer.argocd.argoproj.io'],
    },
    spec: {
      project: 'default',
      source,
      destination: { server: 'https://kubernetes.default.svc', namespace: 'web' },
      syncPolicy: { automated: { prune: true, selfHeal: true }, syncOptions: ['CreateNamespace=true'] },
    },
  });
});

test('each default can be turned off', () => {
  const destination = { name: 'eu', namespace: 'web' };
  const syncOptions = ['CreateNamespace=false'];
  const { metadata, spec } = render({
    source,
    destination,
    metadata: { finalizers: [] },
    syncPolicy: { automated: false, syncOptions },
  });
  expect(metadata.finalizers).toBeUndefined();
  expect(spec).toEqual({ project: 'default', source, destination, syncPolicy: { syncOptions } });
  expect(render({ source, syncPolicy: { automated: {} } }).spec?.['syncPolicy']).toEqual({ automated: {} });
});

test.each<[string, ApplicationProps]>([
  [
    'Helm',
    {
      source: {
        repoURL,
        chart: 'web',
        targetRevision: '1.10',
        helm: { valuesObject: { repoUrl: '0o17', empty: {}, none: [], rule: '{{ $value }}' } },
      },
    },
  ],
  [
    'Kustomize',
    {
      source: {
        ...source,
        kustomize: {
          images: ['web:1'],
          replicas: [
            { name: 'a', count: 2 },
            { name: 'b', count: '3' },
          ],
        },
      },
    },
  ],
  ['directory', { source: { ...source, directory: { recurse: true, include: '*.yaml' } } }],
  ['Jsonnet', { source: { ...source, directory: { jsonnet: { tlas: [{ name: 'on', value: 'on', code: false }] } } } }],
  [
    'plugin',
    { source: { ...source, plugin: { name: 'cue', parameters: [{ name: 'p', map: { a: 'b' }, array: ['x'] }] } } },
  ],
  [
    'multi-source',
    {
      sources: [
        { repoURL, ref: 'values' },
        { repoURL, chart: 'web', helm: { valueFiles: ['$values/a.yaml'] } },
      ],
      revisionHistoryLimit: 0,
    },
  ],
])('every field of a %s Application is written as given', (_, props) => {
  const { project: _project, destination: _destination, syncPolicy: _policy, ...written } = render(props).spec!;
  expect(written).toEqual(props);
});

test('Helm values with a null are written as text, from which no apply drops it', () => {
  const { spec } = render({ source: { ...source, helm: { valuesObject: { probe: { path: null }, tag: '1.10' } } } });
  expect(spec?.['source']).toEqual({ ...source, helm: { values: 'probe:\n  path: null\ntag: "1.10"\n' } });
});

test('a project is named by its construct, and keeps the spelling keyID', () => {
  const { fleet, root } = newFleet();
  const spec = { description: 'The shop', signatureKeys: [{ keyID: '0X1F' }] };
  new Application(root, 'web', { source, project: new AppProject(root, 'shop', spec) });
  expect(objectOf(fleet, 'AppProject', 'shop').spec).toEqual(spec);
  expect(objectOf(fleet, 'Application', 'web').spec?.['project']).toBe('shop');
});

test("cdk8s's patches, lazy values, labels and Testing.synth work", () => {
  const { fleet } = newFleet();
  const chart = new Chart(fleet, 'extra', { labels: { team: 'shop' } });
  const rollout = new WaveRollout(chart, 'web');
  const database = new Application(chart, 'database', { rollout, source });
  const web = new Application(chart, 'web', {
    rollout,
    source: { repoURL, path: Lazy.any({ produce: () => 'late' }) as string },
  });
  web.dependsOn(database).addJsonPatch(JsonPatch.add('/spec/newerField', true));
  web.addIgnoreDifferences({ kind: 'Service', jsonPointers: ['/spec/selector'] });
  expect(Testing.synth(chart).at(-1)).toMatchObject({
    metadata: { labels: { team: 'shop', 'wavegate.dev/wave': '2' } },
    spec: { source: { path: 'late' }, newerField: true, ignoreDifferences: [{ kind: 'Service' }] },
  });
});

test.each<[object, string]>([
  [{ source: { ...source, repoUrl: repoURL } }, 'spec.source has no field "repoUrl": write repoURL'],
  [{ source, wvae: 'prod' }, 'spec has no field "wvae": use one of destination,'],
  [{ source, syncPolicy: { automated: { selfheal: true } } }, 'write selfHeal'],
  [{ source, metadata: { lables: { a: 'b' } } }, 'metadata has no field "lables"'],
  [{ source: { path: 'web' } }, 'spec.source needs repoURL'],
  [{ source: { ...source, targetRevision: 1.1 } }, 'spec.source.targetRevision must be of type string, not number'],
  [{ source: { ...source, helm: { values: 'a: 1', valuesObject: { b: 2 } } } }, 'would ignore helm.values'],
  [{}, 'give it source or sources'],
  [{ source, sources: [source] }, 'only one of source, sources and sourceHydrator'],
  [{ source, destination: { name: 'eu', server: 'https://eu.example.com' } }, 'both server and name'],
  [{ source, metadata: { name: 'x'.repeat(64) } }, 'has 64 characters: shorten it to 63'],
  [{ source, metadata: { name: 'Web_1' } }, '"Web_1" is not a valid name: use lower-case'],
  [{ source, metadata: { labels: { team: 'a b' } } }, 'the label team cannot be "a b": use at most 63'],
  [{ source, metadata: { labels: { 'a/b/c': 'x' } } }, '"a/b/c" is not a valid label key'],
  [{ source, metadata: { annotations: { order: 1 } } }, 'the annotation order must be a string'],
  [{ source: { ...source, helm: { valuesObject: { at: new Date(0) } } } }, 'a Date cannot be written as YAML'],
  [{ source: { repoURL, path: param('path') } }, "work only in an ApplicationSet's template"],
])('%j fails at synth, naming the construct and the cure', (props, mistake) => {
  const { fleet, root } = newFleet();
  new Application(root, 'web', props);
  expect(mistakesOf(fleet)).toEqual([expect.stringContaining(mistake)]);
  expect(mistakesOf(fleet)[0]).toMatch(/^\[root\/root\/web\] /);
});

test('a plain cdk8s App is refused, since it would lay out nothing', () => {
  expect(() => new Application(new Chart(new App(), 'chart'), 'web', { source })).toThrow('write new Fleet(');
});

test("empty settings of a second tool, and a chart's default for the wave label, are no mistakes", () => {
  const tools = { helm: { releaseName: 'web' }, directory: { recurse: false, jsonnet: {} } };
  const { root } = newFleet();
  const chart = new Chart(root, 'apps', { labels: { 'wavegate.dev/wave': '2' } });
  const app = new Application(chart, 'web', { rollout: 'elsewhere', wave: 1, source: { ...source, ...tools } });
  expect(app.toJson()).toMatchObject({ metadata: { labels: { 'wavegate.dev/wave': '1' } }, spec: { source: tools } });
});
