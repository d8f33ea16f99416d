import { join } from 'node:path';
import { GitRepo, toYaml } from '../../lab/git-repo.js';
import { chartFiles, serveCharts } from '../support/charts.js';
import { commitPair, containing, NO_TIMER, PAIR, pairSet, rolledOut } from '../support/fleets.js';
import { expect, test, type Source } from '../support/harness.js';

test('with manifest-generate-paths, a commit goes in order whether self-heal is on or off', async ({ t }) => {
  const member = (name: string, wave: number, selfHeal: boolean) =>
    t.application(name, {
      wave,
      annotations: { 'argocd.argoproj.io/manifest-generate-paths': '.' },
      spec: { syncPolicy: { automated: { prune: true, selfHeal } } },
    });
  const waves = [['first'], ['healing', 'unhealing']];
  const commit = (image: string) => t.commitImages({ first: image, healing: image, unhealing: image });
  await commit('web:v1');
  await t.apply(
    t.repositorySecret(),
    member('first', 1, true),
    member('healing', 2, true),
    member('unhealing', 2, false),
  );
  await t.apply(t.rollout({ settle: '0s' }));
  await rolledOut(t, 'web:v1', waves);

  await t.stall('first');
  await commit('web:v2');
  await t.refresh('healing', 'unhealing');
  await t.received('web:v2', ['first']);
  // Argo CD now finds no new change in these paths, and takes the held commit for drift.
  await t.repo.commit({ 'README.md': 'Unrelated' });
  await t.refresh('healing', 'unhealing');
  await t.expectStays({ healing: 'web:v1', unhealing: 'web:v1' }, 3000);
  await t.letGo('first');
  await rolledOut(t, 'web:v2', waves);
});

test('a change to valuesObject, helm.parameters, kustomize.images or a second source alone goes in order', async ({
  t,
}) => {
  const workloads = ['values', 'parameters', 'kustomize'];
  await t.repo.commit({
    ...chartFiles('chart'),
    ...Object.fromEntries(
      PAIR.flatMap(({ name }) => [
        [`${name}/kustomization.yaml`, { resources: ['deployment.yaml'] }],
        [`${name}/deployment.yaml`, t.deployment(`${name}-kustomize`, 'web')],
      ]),
    ),
  });
  const set = ([values, parameters, kustomize]: string[]) => {
    const sources = [
      { ...t.pathSource('chart'), helm: { valuesObject: { name: '{{.name}}-values', image: values } } },
      {
        ...t.pathSource('chart'),
        helm: {
          parameters: [
            { name: 'name', value: '{{.name}}-parameters' },
            { name: 'image', value: parameters },
          ],
        },
      },
      { ...t.pathSource('{{.name}}'), kustomize: { images: [kustomize] } },
    ];
    return pairSet(t, undefined, { template: { spec: { source: undefined, sources } } });
  };
  const images = workloads.map(() => 'web:v1');
  await t.apply(t.rollout(NO_TIMER), set(images));
  await rolledOut(
    t,
    'web:v1',
    PAIR.map(({ name }) => workloads.map((each) => `${name}-${each}`)),
  );

  for (const [index, workload] of workloads.entries()) {
    images[index] = 'web:v2';
    await t.apply(set(images));
    await rolledOut(
      t,
      'web:v2',
      PAIR.map(({ name }) => [`${name}-${workload}`]),
    );
  }
});

test('a new chart version in a range, and a commit to a values repository, each go in order', async ({
  t,
  onTestFinished,
}) => {
  const charts = await serveCharts(t);
  onTestFinished(charts.close);
  const values = await GitRepo.create(join(t.dir, 'values'));
  await values.commit({ 'a.yaml': { name: 'a' }, 'b.yaml': { name: 'b' } });
  await charts.publish('1.0.0', 'web:v1');
  const sources: Source[] = [
    { repoURL: charts.url, chart: 'web', targetRevision: '1.*', helm: { valueFiles: ['$values/{{.name}}.yaml'] } },
    { repoURL: values.url, targetRevision: 'main', ref: 'values' },
  ];
  await t.apply(t.rollout(NO_TIMER), pairSet(t, undefined, { template: { spec: { source: undefined, sources } } }));
  await rolledOut(t, 'web:v1');

  await charts.publish('1.1.0', 'web:v2');
  await t.refresh('a');
  await rolledOut(t, 'web:v2');

  await values.commit({ 'a.yaml': { name: 'a', image: 'web:v3' }, 'b.yaml': { name: 'b', image: 'web:v3' } });
  await t.refresh('a');
  await rolledOut(t, 'web:v3');
});

test('HEAD and main count as one branch, and a changed targetRevision goes in order', async ({ t }) => {
  const set = (first: string, last: string) =>
    t.applicationSet(
      'set',
      [
        { name: 'b', wave: 1, ref: first },
        { name: 'a', wave: 2, ref: last },
      ],
      {
        template: { spec: { source: { ...t.pathSource('apps/{{.name}}'), targetRevision: '{{.ref}}' } } },
      },
    );
  await commitPair(t, 'web:v1');
  await t.apply(t.rollout(NO_TIMER), set('HEAD', 'main'));
  await rolledOut(t, 'web:v1');

  await commitPair(t, 'web:v2');
  await t.refresh('a');
  await rolledOut(t, 'web:v2');

  await t.repo.git('switch', '--quiet', '--create', 'next');
  await commitPair(t, 'web:v3');
  await t.repo.git('tag', '--annotate', '--message=Release', 'v3');
  await t.repo.git('switch', '--quiet', 'main');
  await t.apply(set('v3', 'v3'));
  await rolledOut(t, 'web:v3');
});

test('a retry with retry.refresh does not pick up a held commit', async ({ t }) => {
  const retry = { limit: 100, refresh: true, backoff: { duration: '1s', factor: 1 } };
  const unappliable = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'not_a_name' } };
  await commitPair(t, 'web:v1');
  await t.repo.commit({ 'apps/a/broken.yaml': unappliable });
  const spec = { syncPolicy: { automated: { prune: true, selfHeal: true }, retry } };
  await t.apply(t.rollout(NO_TIMER), pairSet(t, undefined, { template: { spec } }));
  const retries = async () => Number((await t.app('a')).status?.operationState?.retryCount ?? 0);
  // Argo CD can overlook the write that schedules its next retry. A refresh makes it look again.
  const retriedMoreThan = (count: number) =>
    t.eventually(
      async () => {
        await t.refresh('a');
        expect(await retries()).toBeGreaterThan(count);
      },
      { interval: 1000 },
    );
  await retriedMoreThan(0);

  await t.stall('b');
  await t.repo.commit({ 'apps/a/broken.yaml': null });
  await commitPair(t, 'web:v2');
  // It sees the commit first, and its retries must outlast that, since the commit may never pass the first wave.
  await t.refresh('a');
  // Before 3.2 Argo CD has no such field, so a retry wants no commit and the first wave has to find it.
  const lacksField = t.lab.argocd!.version.localeCompare('3.2', 'en', { numeric: true }) < 0;
  if (lacksField) await t.refresh('b');
  await t.received('web:v2', ['b']);
  const before = await retries();
  await retriedMoreThan(before + 1);
  await t.letGo('b');
  // With or without Wavegate, its retries then go on until they are ended.
  if (lacksField)
    await t.eventually(async () => {
      // A retry that is under way overwrites the request.
      if ((await retries()) > 0) await t.argocd(['app', 'terminate-op', t.name('a')]);
      expect(await t.images()).toMatchObject({ a: 'web:v2' });
    });
  await rolledOut(t, 'web:v2');
});

test('an Application with sourceHydrator is refused, with the cure', async ({ t }) => {
  const sourceHydrator = { drySource: t.pathSource('apps/a'), syncSource: { targetBranch: 'hydrated', path: 'a' } };
  const refused = await t.kubectlApply([t.application('a', { wave: 1, spec: { source: undefined, sourceHydrator } })]);
  expect(refused).toMatchObject({ code: 1, stderr: containing('Point spec.source at the hydrated branch') });
  expect(await t.api.find('Application', t.name('a'))).toBeUndefined();
});

test('a member whose valuesObject has a null, which Argo CD cannot repeat in its status, becomes Ready', async ({
  t,
}) => {
  async function write(verb: string, image: string) {
    const members = PAIR.map(({ name, wave }) => {
      const helm = { valuesObject: { name, image, resources: { limits: null } } };
      return t.application(name, { wave, spec: { source: { ...t.pathSource('chart'), helm } } });
    });
    expect(await t.kubectl([verb, '--filename=-'], { input: toYaml(members) })).toMatchObject({ code: 0 });
  }
  await t.repo.commit(chartFiles('chart'));
  await write('create', 'web:v1');
  await t.apply(t.rollout({ settle: '1s' }));
  await rolledOut(t, 'web:v1');

  await write('replace', 'web:v2');
  await rolledOut(t, 'web:v2');
  expect((await t.app('a')).spec.source).toHaveProperty('helm.valuesObject.resources.limits', null);
});
