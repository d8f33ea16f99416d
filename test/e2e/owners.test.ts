import { HOLD_ANNOTATION } from '../../api/names.js';
import { containing, NO_TIMER, PAIR, pairApplications, pairSet, rolledOut, slowStart } from '../support/fleets.js';
import { expect, test } from '../support/harness.js';

test('parents three deep, with an ApplicationSet in between, are asked from the top down', async ({ t }) => {
  const commit = (image: string) =>
    t.repo.commit({
      'parents/root/children.yaml': [t.parent('middle'), t.parent('late')],
      'parents/middle/children.yaml': [
        t.applicationSet('set', [{ name: 'early' }], { template: { spec: t.parent('{{.name}}').spec } }),
      ],
      'parents/early/children.yaml': [t.application('b', { image, wave: 1 })],
      'parents/late/children.yaml': [t.application('a', { image, wave: 2 })],
    });
  // The last wave is created first, when nothing yet shows that there is an earlier one.
  await commit('web:v1');
  await t.apply(t.rollout(NO_TIMER), t.parent('root'));
  await rolledOut(t, 'web:v1');

  await commit('web:v2');
  await t.refresh('late');
  await rolledOut(t, 'web:v2');
  await t.synced('root', 'middle', 'early', 'late');
});

test('an ApplicationSet that lists nothing may be about to, so a first deployment beside it waits for settle', async ({
  t,
}) => {
  await t.commitChildren('root', [
    t.applicationSet('set', [], { template: { spec: t.parent('{{.name}}').spec } }),
    t.application('a', { image: 'web:v1', wave: 2 }),
  ]);
  await t.apply(t.rollout(NO_TIMER), t.parent('root'));
  await t.rolloutShows({ reason: 'Settling', message: containing('without another write') });
  expect(await t.images()).toEqual({});

  await t.apply(t.rollout({ settle: '1s' }));
  await t.ready('web:v1', ['a']);
});

test.for([
  { place: 'also generates the later parent', together: true },
  { place: 'has no member beneath it', together: false },
])(
  'a first deployment waits for a slow parent that is new in an ApplicationSet which $place',
  async ({ together }, { t }) => {
    const set = (...names: string[]) =>
      t.applicationSet(
        'set',
        names.map((name) => ({ name })),
        { template: { spec: t.parent('{{.name}}').spec } },
      );
    await t.repo.commit({
      'parents/root/children.yaml': [set('old')],
      'parents/old/children.yaml': [t.application('outside', { image: 'other:v1' })],
      'parents/early/children.yaml': [await slowStart(t), t.application('b', { image: 'web:v1', wave: 1 })],
      'parents/late/children.yaml': [t.application('a', { image: 'web:v1', wave: 2 })],
    });
    await t.apply(t.rollout(NO_TIMER), t.parent('root'));
    await t.ready('other:v1', ['outside']);

    await t.commitChildren('root', together ? [set('old', 'early', 'late')] : [set('old', 'early'), t.parent('late')]);
    await t.refresh('root');
    await t.rolloutShows({ reason: 'Settling', message: containing(`${t.name('early')} has not applied`) });
    await t.letGo('slow');
    await rolledOut(t, 'web:v1');
  },
);

test('a new service under two parents goes in order when only the later parent has noticed it', async ({ t }) => {
  await t.commitChildren('root', [t.parent('staging'), t.parent('prod')]);
  await t.commitChildren('staging', [t.application('old-staging', { image: 'old:v1' })]);
  await t.commitChildren('prod', [t.application('old-prod', { image: 'old:v1' })]);
  await t.apply(t.rollout(NO_TIMER), t.parent('root'));
  await t.ready('old:v1', ['old-staging', 'old-prod']);
  await t.synced('staging', 'prod');

  const [first, last] = pairApplications(t, { image: 'web:v1' });
  await t.repo.commit({ 'parents/staging/web.yaml': [first], 'parents/prod/web.yaml': [last] });
  await t.refresh('prod');
  await rolledOut(t, 'web:v1');
});

test('a parent may be a member, but not of a later wave than its child', async ({ t }) => {
  await t.commitChildren('root', pairApplications(t, { image: 'web:v1' }));
  await t.apply(t.rollout({ settle: '1s' }), t.parent('root', { wave: 0 }));
  await rolledOut(t, 'web:v1');

  await t.commitChildren('root', pairApplications(t, { image: 'web:v2' }));
  await t.refresh('root');
  await rolledOut(t, 'web:v2');
  await t.synced('root');

  await t.apply(t.parent('root', { wave: 2 }));
  await t.rolloutShows({ reason: 'ParentAfterChild', message: containing(`its child ${t.name('b')}`) });
});

test("one commit to a wave's spec and another wave's own source goes in order, whoever sees it first", async ({
  t,
}) => {
  const commit = (image: string) =>
    t.repo.commit({
      'parents/root/children.yaml': [
        t.application('c', { wave: 1 }),
        t.application('b', { wave: 2, image }),
        t.application('a', { wave: 3 }),
      ],
      'apps/c/deployment.yaml': t.deployment('c', image),
      'apps/a/deployment.yaml': t.deployment('a', image),
    });
  const waves = [['c'], ['b'], ['a']];
  await commit('web:v1');
  await t.apply(t.rollout(NO_TIMER), t.parent('root'));
  await rolledOut(t, 'web:v1', waves);

  for (const [image, first] of [
    ['web:v2', 'root'],
    ['web:v3', 'a'],
  ] as const) {
    await commit(image);
    await t.refresh(first);
    await rolledOut(t, image, waves);
  }
});

test('a Git generator is asked about a commit that a later wave saw first, and blocks while it fails', async ({
  t,
}) => {
  const commit = (image: string, parameters: string | object = { image }) =>
    t.repo.commit({ 'fleet/b.yaml': parameters, 'apps/a/deployment.yaml': t.deployment('a', image) });
  const generators = [{ git: { repoURL: t.repo.url, revision: 'main', files: [{ path: 'fleet/*.yaml' }] } }];
  await commit('web:v1');
  const { metadata, spec } = t.application('b', { wave: 1, image: '{{.image}}' });
  await t.apply(t.applicationSet('set', [], { spec: { generators, template: { metadata, spec } } }));
  await t.eventually(() => t.app('b'));
  await t.apply(t.rollout({ settle: '0s' }), t.application('a', { wave: 2 }));
  await rolledOut(t, 'web:v1');

  await commit('web:v2', 'image: [');
  await t.refresh('a');
  await t.rolloutShows({ reason: 'Settling', message: containing(`${t.name('set')} reports ErrorOccurred`) });
  expect(await t.images()).toEqual({ a: 'web:v1', b: 'web:v1' });

  await commit('web:v2');
  await t.refresh('a');
  await rolledOut(t, 'web:v2');
});

test('an ApplicationSet that fails to write one member, or preserves the hold record, stops later waves', async ({
  t,
}) => {
  const set = (image: string, { project = 'default', preserved = 'example.com/note' } = {}) =>
    t.applicationSet(
      'set',
      [
        { name: 'b', wave: 1, project },
        { name: 'a', wave: 2, project: 'default' },
      ],
      {
        template: { image, spec: { project: '{{.project}}' } },
        spec: { preservedFields: { annotations: [preserved] } },
      },
    );
  await t.apply(t.rollout(NO_TIMER), set('web:v1'));
  await rolledOut(t, 'web:v1');
  await t.patchApp('a', { metadata: { annotations: { 'example.com/note': 'kept' } } });

  await t.apply(set('web:v2', { project: 'missing' }));
  await t.rolloutShows({ reason: 'Settling', message: containing('reports ErrorOccurred') });
  expect(await t.images()).toEqual({ a: 'web:v1', b: 'web:v1' });
  await t.apply(set('web:v2'));
  await rolledOut(t, 'web:v2');
  expect((await t.app('a')).metadata.annotations).toEqual({ 'example.com/note': 'kept' });

  await t.apply(set('web:v3', { preserved: HOLD_ANNOTATION }));
  await t.rolloutShows({ message: containing(`preserves the annotation ${HOLD_ANNOTATION}`) });
  await t.apply(set('web:v2', { preserved: HOLD_ANNOTATION }));
  await t.expectStays({ a: 'web:v2' }, 1000);
  await t.apply(set('web:v2'));
  await t.ready('web:v2', ['b']);
  await t.complete();
  expect(await t.history('a')).toEqual(['web:v1', 'web:v2']);
});

test('a create-only ApplicationSet, which never answers, is settled by the timer once it has no error', async ({
  t,
}) => {
  const spec = { syncPolicy: { applicationsSync: 'create-only' } };
  const failing = t.applicationSet(
    'set',
    PAIR.map((each) => ({ ...each, project: each.wave === 1 ? 'missing' : 'default' })),
    {
      template: { image: 'web:v1', spec: { project: '{{.project}}' } },
      spec,
    },
  );
  await t.apply(t.rollout({ settle: '1s' }), failing);
  await t.rolloutShows({ reason: 'Settling', message: containing('reports ErrorOccurred') });
  expect(await t.journal()).toEqual([]);

  await t.apply(pairSet(t, 'web:v1', { spec }));
  await rolledOut(t, 'web:v1');
  for (const { name } of PAIR) expect((await t.app(name)).metadata.annotations).toBeUndefined();
});

test('a parent that is a member, and retries a failing sync without end, gets the commit that fixes it', async ({
  t,
  skip,
}) => {
  skip(t.lab.argocd!.version.localeCompare('3.2', 'en', { numeric: true }) < 0, 'retry.refresh came with Argo CD 3.2');
  const commit = (image: string, broken: object | null) =>
    t.repo.commit({
      'parents/root/children.yaml': [t.application('a', { wave: 2, image })],
      'parents/root/broken.yaml': broken,
    });
  const retry = { limit: -1, refresh: true, backoff: { duration: '2s', factor: 1 } };
  await commit('web:v1', { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'not_a_name' } });
  await t.apply(
    t.rollout({ settle: '1s' }),
    t.parent('root', { wave: 1, spec: { syncPolicy: { automated: {}, retry } } }),
  );
  await t.eventually(async () => expect((await t.app('root')).status?.operationState?.retryCount).toBeGreaterThan(0));

  await commit('web:v2', null);
  await t.refresh('root');
  await t.ready('web:v2', ['a']);
  expect(await t.history('a')).toEqual(['web:v2']);
});
