import { onTestFinished } from 'vitest';
import { parseManifests } from '../../lab/api.js';
import { NO_TIMER, rolledOut } from '../support/fleets.js';
import { expect, test, type Story } from '../support/harness.js';

const SYNC_WAVE = 'argocd.argoproj.io/sync-wave';
/** Makes an Application as healthy, to its parent, as it says it is. */
const APPLICATION_HEALTH = `
local health = obj.status and obj.status.health
return { status = health and health.status or "Progressing", message = "" }
`;

const HEALTH_CHECK = { 'resource.customizations.health.argoproj.io_Application': APPLICATION_HEALTH };
const WAVES = [['c'], ['b'], ['a']];

/** Changes Argo CD's settings until the test ends. */
async function configure(t: Story, data: Record<string, string>): Promise<void> {
  const patch = (values: object) =>
    t.api.patch('ConfigMap', 'argocd-cm', { data: values }, { fieldManager: 'lab-patch' });
  onTestFinished(async () => {
    await patch(Object.fromEntries(Object.keys(data).map((key) => [key, null])));
  });
  await patch(data);
}

/** Commits one child for each wave, in a sync wave of its own. */
function commitWaves(t: Story, image: string, images: Record<string, string> = {}): Promise<string> {
  const child = (name: string, index: number) =>
    t.application(name, { image: images[name] ?? image, wave: index + 1, annotations: { [SYNC_WAVE]: String(index) } });
  return t.commitChildren('root', WAVES.flat().map(child));
}

test('a parent that tracks by label, and waits on sync waves for healthy children, neither deadlocks nor leaks', async ({
  t,
}) => {
  await configure(t, { ...HEALTH_CHECK, 'application.resourceTrackingMethod': 'label' });
  await commitWaves(t, 'web:v1');
  await t.stall('c');
  await t.apply(t.rollout(NO_TIMER), t.parent('root'));
  await t.received('web:v1', ['c']);
  expect((await t.app('root')).status?.operationState?.message).toContain('waiting for healthy state');
  const { labels, annotations } = (await t.app('c')).metadata;
  expect(labels).toHaveProperty(['app.kubernetes.io/instance'], t.name('root'));
  expect(annotations).not.toHaveProperty(['argocd.argoproj.io/tracking-id']);
  await t.letGo('c');
  await t.rolloutShows({ phase: 'Complete' });
  // The later members did not exist when the first wave passed, and that was not the end.
  expect(await t.images()).toEqual({ a: 'web:v1', b: 'web:v1', c: 'web:v1' });
  await rolledOut(t, 'web:v1', WAVES);

  await commitWaves(t, 'web:v2');
  await t.refresh('root');
  await rolledOut(t, 'web:v2', WAVES);
  await t.synced('root');

  // The parent now waits for a child of a rollout that does not exist, and never reaches the one after it.
  const stuck = (name: string, syncWave: string) =>
    t.application(name, { image: 'web:v1', wave: 1, rollout: 'missing', annotations: { [SYNC_WAVE]: syncWave } });
  await t.repo.commit({ 'parents/root/others.yaml': [stuck('stuck', '8'), stuck('unreached', '9')] });
  await commitWaves(t, 'web:v3');
  await t.refresh('root');
  await rolledOut(t, 'web:v3', WAVES);
  expect(await t.api.find('Application', t.name('unreached'))).toBeUndefined();
});

test("the fix for a Degraded child goes out, although the parent's sync fails on that child", async ({ t }) => {
  await configure(t, HEALTH_CHECK);
  const retry = { limit: 1, backoff: { duration: '1s' } };
  await commitWaves(t, 'web:v1');
  await t.apply(t.rollout(NO_TIMER), t.parent('root', { spec: { syncPolicy: { automated: {}, retry } } }));
  await rolledOut(t, 'web:v1', WAVES);
  await commitWaves(t, 'web:v1', { b: 'web:bad', a: 'web:bad' });
  await t.refresh('root');
  await t.rolloutShows({ phase: 'Halted' });

  // The parent writes the fix for `b`, and gives up before it can replace what is held for `a`.
  await commitWaves(t, 'web:v1', { b: 'web:v2', a: 'web:v2' });
  await t.refresh('root');
  await t.ready('web:v2', ['b']);
  await t.eventually(async () => {
    if (!(await t.app('root')).operation) await t.patchApp('root', { operation: { sync: {} } });
    expect(await t.history('a')).toEqual(['web:v1', 'web:v2']);
  });
});

test("a revert that waits behind the parent's sync of an older commit does not ship", async ({ t }) => {
  await configure(t, HEALTH_CHECK);
  const commit = (image: string, last: string, other: string) =>
    t.commitChildren('root', [
      t.application('b', { image, wave: 1 }),
      t.application('a', { image: last, wave: 2 }),
      t.application(other, { image: 'other:v1', annotations: { [SYNC_WAVE]: '1' } }),
      t.application('last', { image: 'other:v1', annotations: { [SYNC_WAVE]: '2' } }),
    ]);
  await commit('web:v1', 'web:v1', 'quick');
  await t.apply(t.rollout(NO_TIMER), t.parent('root'));
  await rolledOut(t, 'web:v1');

  await Promise.all([t.stall('b'), t.stall('slow')]);
  await commit('web:v2', 'web:v2', 'slow');
  await t.refresh('root');
  await t.received('other:v1', ['slow']);
  await commit('web:v2', 'web:v1', 'slow');
  await t.refresh('root');
  await t.letGo('b');
  await t.rolloutShows({ reason: 'Unapplied' });
  await t.letGo('slow');
  await t.complete();
  expect(await t.history('a')).toEqual(['web:v1']);
});

test("Applications and their parent outside Argo CD's namespace go in order", async ({ t }) => {
  const namespace = await t.teamNamespace();
  const args = ['--application-namespaces', namespace];
  const install = parseManifests((await t.wavegate(['manifests', '--url', t.lab.webhookUrl, ...args])).stdout);
  onTestFinished(() => t.control.restart('wavegate'));
  await t.control.stop('wavegate');
  await t.apply(...install);
  await t.control.start('wavegate-0', { args });

  const commit = (image: string) =>
    t.repo.commit({
      'parents/root/children.yaml': [
        t.application('b', { namespace, wave: 1, image }),
        t.application('a', { namespace, wave: 2 }),
      ],
      'apps/a/deployment.yaml': t.deployment('a', image),
    });
  await commit('web:v1');
  await t.apply(t.rollout(NO_TIMER, { namespace }), t.parent('root', { namespace }));
  await t.ready('web:v1', ['a', 'b']);
  await t.complete(undefined, namespace);

  await commit('web:v2');
  await t.refresh('team/a');
  await t.ready('web:v2', ['a', 'b']);
  for (const image of ['web:v1', 'web:v2']) await t.expectOrder(image, [['b'], ['a']]);
});
