import {
  commitPair,
  containing,
  NO_TIMER,
  PAIR,
  pairApplications,
  rolledOut,
  windowedProject,
} from '../support/fleets.js';
import { expect, test } from '../support/harness.js';

test('labelling a live fleet changes no workload, and a member without auto-sync waits for a manual sync', async ({
  t,
}) => {
  await commitPair(t, 'web:v1');
  await t.apply(...pairApplications(t, { wave: undefined }));
  await t.ready('web:v1', ['a', 'b']);
  await t.synced('a', 'b');

  const since = await t.now();
  await t.apply(t.rollout({ settle: '0s' }), ...pairApplications(t));
  await t.rolloutShows({ phase: 'Complete', ready: '2/2' });
  await t.apply(t.application('b', { wave: 1, spec: { syncPolicy: undefined } }));
  await commitPair(t, 'web:v2');
  await t.refresh('a');
  await t.rolloutShows({
    message: containing(`${t.name('b')} in wave 1: it has no auto-sync, and waits for a manual sync`),
  });
  expect(await t.journal(since)).toEqual([]);

  expect(await t.argocd(['app', 'sync', t.name('b'), '--async'])).toMatchObject({ code: 0 });
  await rolledOut(t, 'web:v2');
});

test('a deny window keeps a commit and a spec from its wave, is named, and the rollout resumes after it', async ({
  t,
}) => {
  const deny = { kind: 'deny', schedule: '* * * * *', duration: '1h', applications: ['*-a', '*-c'], manualSync: true };
  async function change(image: string) {
    await commitPair(t, image);
    const spec = { project: t.id };
    await t.apply(...pairApplications(t, { spec }), t.application('c', { wave: 2, image, spec }));
  }
  const waves = [['b'], ['a', 'c']];
  await t.apply(windowedProject(t, []));
  await change('web:v1');
  await t.apply(t.rollout({ settle: '1s' }));
  await rolledOut(t, 'web:v1', waves);

  await t.apply(windowedProject(t, [deny]));
  await change('web:v2');
  await t.refresh('a');
  await t.rolloutShows({ reason: 'SyncWindow', wave: '2', message: containing('and 1 more: a sync window') });
  await t.expectStays({ a: 'web:v1', b: 'web:v2', c: 'web:v1' }, 1000);
  expect((await t.app('a')).operation).toBeUndefined();

  await t.apply(windowedProject(t, []));
  await rolledOut(t, 'web:v2', waves);
});

test('a new cluster or a renamed member needs no turn and holds nothing up, but a new service goes in order', async ({
  t,
}) => {
  const set = (...more: { name: string; wave: number }[]) =>
    t.applicationSet('set', [...PAIR, ...more], { template: { image: 'web:v1' } });
  await t.apply(t.rollout(NO_TIMER), set());
  await rolledOut(t, 'web:v1');

  await t.stall('slow');
  await t.apply(set({ name: 'slow', wave: 1 }));
  await t.received('web:v1', ['slow']);
  await t.rolloutShows({ reason: 'Joining' });
  await t.letGo('slow');
  await t.complete();

  await t.degrade('b');
  await t.rolloutShows({ waves: [{ failed: 1 }, {}] });
  await t.apply(set({ name: 'slow', wave: 1 }, { name: 'new', wave: 2 }));
  await t.ready('web:v1', ['new']);
  await t.apply(set({ name: 'slow', wave: 1 }, { name: 'renamed', wave: 2 }));
  await t.ready('web:v1', ['renamed']);
  await t.recover('b');
  await t.complete();

  await t.apply(set({ name: 'y', wave: 1 }, { name: 'x', wave: 2 }));
  await rolledOut(t, 'web:v1', [['y'], ['x']]);
});
