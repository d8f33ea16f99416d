import { join } from 'node:path';
import { ApiObject } from 'cdk8s';
import {
  Application,
  ApplicationSet,
  AppOfApps,
  AppProject,
  clusterLabel,
  Fleet,
  Manifests,
  param,
  ServiceMatrix,
  WaveRollout,
} from '../../generator/index.js';
import { expect, type Manifest, type Story, test } from '../support/harness.js';

const TEXTS = ['0o17', '0X1F', '1.10', 'on', '{{name}}', '{{ .name }} {{{ "open', 'two\n  lines\n', 'é\u2028😀'];

/** Synthesises a fleet into the test's repository, commits it, and applies its root. */
async function deploy(t: Story, describe: (fleet: Fleet, root: AppOfApps) => void): Promise<void> {
  const fleet = new Fleet({ repoURL: t.repo.url, outdir: join(t.repo.dir, 'gitops') });
  describe(fleet, new AppOfApps(fleet, t.name('root')));
  fleet.synth();
  await t.repo.commit();
  expect(await t.kubectl(['apply', '--filename', join(fleet.outdir, `${t.name('root')}.k8s.yaml`)])).toMatchObject({
    code: 0,
  });
}

const dataOf = (t: Story, name: string) =>
  t.eventually(async () => (await t.api.get<Manifest & { data: unknown }>('ConfigMap', name, t.namespace)).data);

test('nested parents deploy in the order of dependsOn, and a child removed from the code goes', async ({ t }) => {
  const namespace = t.name('new');
  const describe = (withNotes: boolean) => (fleet: Fleet, root: AppOfApps) => {
    const rollout = new WaveRollout(root, t.id);
    const project = new AppProject(root, t.id, {
      sourceRepos: [t.repo.url],
      destinations: [{ server: '*', namespace: `${t.id}*` }],
      clusterResourceWhitelist: [{ group: '', kind: 'Namespace' }],
    });
    const team = new AppOfApps(root, t.name('team'));
    const member = (parent: AppOfApps, name: string) =>
      new Application(parent, t.name(name), {
        rollout,
        project,
        source: t.imageSource(name, 'app:v1'),
        destination: { namespace: t.namespace },
      });
    member(root, 'api').dependsOn(member(team, 'database'));
    if (!withNotes) return;
    const notes = new Manifests(fleet, 'notes');
    const data = Object.fromEntries(TEXTS.entries());
    new ApiObject(notes, 'notes', { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'notes' }, data });
    new Application(team, t.name('notes'), { project, source: notes.source, destination: { namespace } });
  };

  await t.stall('database');
  await deploy(t, describe(true));
  await t.received('app:v1', ['database']);
  await t.eventually(async () =>
    expect(await t.api.find('ConfigMap', 'notes', namespace)).toMatchObject({
      data: Object.fromEntries(TEXTS.entries()),
    }),
  );
  await t.letGo('database');
  await t.ready('app:v1', ['database', 'api']);
  await t.expectOrder('app:v1', [['database'], ['api']]);

  await deploy(t, describe(false));
  await t.refresh('team');
  await t.eventually(async () => expect(await t.api.find('Application', t.name('notes'))).toBeUndefined());
  expect(await t.api.find('ConfigMap', 'notes', namespace)).toBeUndefined();
});

test('services go through labelled clusters in order, and a broken one holds up no other', async ({ t }) => {
  const [early, late] = await Promise.all([
    t.addCluster('early', { fleet: t.id, 'cluster/rolloutWave': 'canary' }),
    t.addCluster('late', { fleet: t.id, 'cluster/rolloutWave': 'prod' }),
  ]);
  await deploy(t, (_, root) => {
    const shared = {
      clusters: { clusters: { selector: { matchLabels: { fleet: t.id } } } },
      rollout: { waves: [{ name: 'canary' }, { name: 'prod' }] },
      wave: clusterLabel('cluster/rolloutWave'),
      template: {
        metadata: { name: `${param('name')}-${param('service')}` },
        source: t.imageSource(param('service'), param('image')),
        destination: { server: param('server'), namespace: t.namespace },
      },
    };
    const services = [
      { service: 'cart', image: 'cart:v1' },
      { service: 'search', image: 'search:bad' },
    ];
    new ServiceMatrix(root, t.name('go'), { ...shared, services });
    new ServiceMatrix(root, t.name('plain'), {
      ...shared,
      goTemplate: false,
      services: [{ service: 'till', image: 'till:v1' }],
    });
  });

  await t.received('search:bad', [early.workload('search')]);
  for (const service of ['cart', 'till']) {
    await t.ready(`${service}:v1`, [early.workload(service), late.workload(service)]);
    await t.expectOrder(`${service}:v1`, [[early.workload(service)], [late.workload(service)]]);
  }
  expect(await t.history(late.workload('search'))).toEqual([]);
});

test("a user's braces stay text in both template syntaxes, over Git, list and cluster generators", async ({ t }) => {
  await t.repo.commit({ 'teams/blue/config.json': JSON.stringify({ name: 'blue', wave: '1' }) });
  const git = { repoURL: t.repo.url, revision: 'main', files: [{ path: 'teams/*/config.json' }] };
  const info = [...TEXTS, `{${param('name')}}`, param('note')].map((value, i) => ({ name: `text ${i}`, value }));
  await deploy(t, (fleet, root) => {
    const set = (id: string, goTemplate: boolean, first: object, note: string) =>
      new ApplicationSet(root, t.name(id), {
        goTemplate,
        rollout: t.id,
        wave: param('wave'),
        generators: [{ matrix: { generators: [first, { list: { elements: [{ note }] } }] } }],
        template: {
          metadata: { name: t.name(id) },
          source: fleet.source('teams'),
          syncPolicy: { automated: false },
          info,
        },
      });
    set('go', true, { git }, '{{ .name }}');
    set('plain', false, { git }, 'none');
    set('listed', false, { list: { elements: [{ name: 'blue', wave: '1' }] } }, 'none');
    new ApplicationSet(root, t.name('unlabelled'), {
      rollout: t.id,
      wave: clusterLabel('cluster/absent'),
      generators: [
        { clusters: { values: { note: '{{ .name }}' } }, selector: { matchLabels: { name: 'in-cluster' } } },
      ],
      template: {
        metadata: { name: t.name('unlabelled'), annotations: { note: param('values.note') } },
        source: fleet.source('teams'),
        syncPolicy: { automated: false },
      },
    });
  });

  for (const [id, note] of Object.entries({ go: '{{ .name }}', plain: 'none', listed: 'none' })) {
    expect(await t.eventually(() => t.app(id))).toMatchObject({
      metadata: { labels: { 'wavegate.dev/wave': '1' } },
      spec: { info: [...TEXTS, '{blue}', note].map((value) => ({ value })) },
    });
  }
  expect((await t.eventually(() => t.app('unlabelled'))).metadata).toMatchObject({
    labels: { 'wavegate.dev/wave': '' },
    annotations: { note: '{{ .name }}' },
  });
});

test('Helm and Kustomize sources render what the code says', async ({ t }) => {
  const configMap = (name: string, data: string) =>
    `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: ${name}}\ndata: ${data}\n`;
  await t.repo.commit({
    'chart/Chart.yaml': { apiVersion: 'v2', name: 'notes', version: '1.0.0' },
    'chart/values.yaml': { data: { kept: 'default', removed: 'default' } },
    'chart/templates/notes.yaml': configMap('helm', '{{ toJson .Values.data }}'),
    'base/kustomization.yaml': { resources: ['notes.yaml'] },
    'base/notes.yaml': configMap('notes', '{from: kustomize}'),
  });
  await deploy(t, (fleet, root) => {
    new Application(root, t.name('both'), {
      sources: [
        { ...fleet.source('chart'), helm: { valuesObject: { data: { removed: null, mode: '0o17', tag: '1.10' } } } },
        { ...fleet.source('base'), kustomize: { namePrefix: 'my-' } },
      ],
      destination: { namespace: t.namespace },
    });
  });
  expect(await dataOf(t, 'helm')).toEqual({ kept: 'default', mode: '0o17', tag: '1.10' });
  expect(await dataOf(t, 'my-notes')).toEqual({ from: 'kustomize' });
});
