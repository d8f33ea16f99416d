import { expect, test } from 'vitest';
import {
  Application,
  ApplicationSet,
  type ApplicationSetProps,
  clusterLabel,
  expression,
  param,
  WaveRollout,
} from '../../../generator/index.js';
import { mistakesOf, newFleet, objectOf, repoURL, source } from './fleet-reader.js';

const list = (...elements: object[]) => [{ list: { elements } }];
const template = { metadata: { name: `web-${param('name')}` }, source };

function withSet(props: Partial<ApplicationSetProps>) {
  const { fleet, root } = newFleet();
  const rollout = new WaveRollout(root, 'web', { waves: [{ name: 'canary' }, { name: 'prod' }] });
  const generators = list({ name: 'eu', wave: 'prod' });
  new ApplicationSet(root, 'set', { rollout, wave: param('wave'), generators, template, ...props });
  return { fleet, root, spec: () => objectOf(fleet, 'ApplicationSet', 'set').spec };
}

test.each([
  [true, param('wave'), '{{ .wave }}'],
  [false, param('wave'), '{{wave}}'],
  [true, param('path.segments.1'), '{{ index . "path" "segments" 1 }}'],
  [true, param('metadata.annotations', 'a.b/c'), '{{ index . "metadata" "annotations" "a.b/c" }}'],
  [true, expression('.wave | lower'), '{{ .wave | lower }}'],
  [
    true,
    clusterLabel('cluster/rolloutWave'),
    '{{ index (dig "metadata" "labels" (dict) .) "cluster/rolloutWave" | default "" }}',
  ],
  [false, clusterLabel('cluster/rolloutWave'), '{{metadata.labels.cluster/rolloutWave}}'],
])('with goTemplate %s a wave is written for the members, case %#', (goTemplate, wave, written) => {
  const { fleet, spec } = withSet({ goTemplate, wave, generators: [{ clusters: {} }] });
  const labels = { 'wavegate.dev/rollout': 'web', 'wavegate.dev/wave': written };
  expect(spec()).toMatchObject({ goTemplate, generators: [{ clusters: {} }], template: { metadata: { labels } } });
  expect(objectOf(fleet, 'ApplicationSet', 'set').metadata.labels).toBeUndefined();
});

test('braces are escaped exactly where Argo CD would read them', () => {
  const elements = [{ text: '{{ a }}' }];
  const { spec } = withSet({
    generators: [
      { matrix: { generators: [{ clusters: { values: { text: '{{ a }}' } } }, { list: { elements } }] } },
      { git: { repoURL, revision: 'HEAD' } },
    ],
    template: { ...template, info: [{ name: '{{ a }}', value: `{${param('name')}}` }] },
    templatePatch: '{{ if .a }}spec: {}{{ end }}',
  });
  const text = '{{`{{`}} a }}';
  expect(spec()).toMatchObject({
    generators: [
      { matrix: { generators: [{ clusters: { values: { text } } }, { list: { elements: [{ text }] } }] } },
      {},
    ],
    template: { spec: { info: [{ name: text, value: '{{`{`}}{{ .name }}}' }] } },
    templatePatch: '{{ if .a }}spec: {}{{ end }}',
  });
  const top = list({ name: 'eu', wave: 'prod', text: '{{ a }}' });
  expect(withSet({ generators: top }).spec()?.['generators']).toEqual(top);
});

test.each<[Partial<ApplicationSetProps>, string]>([
  [{ generators: list({ name: 'eu', wave: 'porod' }) }, 'rollout "web" has no wave "porod"'],
  [{ generators: [{ matrix: { generators: [{ clusters: {} }, ...list({ wave: 'porod' })] } }] }, 'has no wave "porod"'],
  [{ generators: list({ name: 'eu' }) }, 'the element {"name":"eu"} has no "wave"'],
  [
    { generators: list({ name: 'eu', wave: 'prod' }, { name: 'eu', wave: 'canary' }) },
    'the Application "web-eu" is also made by',
  ],
  [{ generators: list({ name: 'x'.repeat(60), wave: 'prod' }) }, 'has 64 characters'],
  [
    { template: { ...template, source: { ...source, helm: { valuesObject: { a: null, b: param('name') } } } } },
    'both a null and a parameter',
  ],
  [{ generators: list({ name: 'EU', wave: 'prod' }) }, '"web-EU" is not a valid name'],
  [
    { template: { ...template, metadata: { ...template.metadata, labels: { zone: `${param('name')} 1` } } } },
    'the label zone cannot be "eu 1"',
  ],
  [
    { strategy: { type: 'RollingSync' } },
    'RollingSync and a WaveRollout would both order these Applications: remove strategy',
  ],
  [
    { template: { ...template, destination: { server: '{{ .server }}' } } },
    `"{{ .server }}" would stay text: write \${param('server')}`,
  ],
  [{ generators: [{ matrix: { generators: [{ clusters: {} }] } }] }, 'exactly two generators'],
  [
    { template: { ...template, source: { ...source, helm: { releaseName: 'a' }, kustomize: { namePrefix: 'a' } } } },
    'this one has helm and kustomize: keep one',
  ],
  [
    { template: { ...template, metadata: { ...template.metadata, labels: { 'wavegate.dev/wave': 'prod' } } } },
    'the label wavegate.dev/wave contradicts wave: keep one',
  ],
  [{ template: { ...template, metadata: undefined as never } }, 'metadata'],
  [{ generators: [{ cluster: {} } as object] }, 'spec.generators.0 has no field "cluster"'],
  [
    {
      generators: [
        {
          matrix: {
            generators: [
              { clusters: {} },
              { matrix: { generators: [{ clusters: { selecter: {} } }, { clusters: {} }] } },
            ],
          },
        },
      ],
    },
    'has no field "selecter"',
  ],
  [{ goTemplate: false, generators: [{ clusters: { values: { a: '{{name}}' } } }] }, 'cannot keep "{{" as text'],
  [
    { goTemplate: false, generators: list({ name: 'eu', wave: 'prod', replicas: 2 }) },
    'the plain syntax takes only strings',
  ],
])('a mistake fails at synth, case %#', (props, mistake) => {
  expect(mistakesOf(withSet(props).fleet)).toEqual([expect.stringContaining(mistake)]);
});

test('an element may not take the name of another Application', () => {
  const { fleet, root } = withSet({});
  new Application(root, 'web-eu', { source });
  expect(mistakesOf(fleet)).toEqual([
    expect.stringContaining('[root/root/web-eu] the Application "web-eu" is also made by root/root/set'),
  ]);
});

test('elements that a selector leaves out, and RollingSync outside a rollout, are no mistakes', () => {
  const elements = [
    { name: 'eu', wave: 'prod' },
    { name: 'eu', wave: 'retired' },
  ];
  expect(
    mistakesOf(withSet({ generators: [{ list: { elements }, selector: { matchLabels: { wave: 'prod' } } }] }).fleet),
  ).toEqual([]);
  expect(mistakesOf(withSet({ rollout: undefined, wave: undefined, strategy: { type: 'RollingSync' } }).fleet)).toEqual(
    [],
  );
});
