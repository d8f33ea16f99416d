import { parseManifests } from '../../lab/api.js';
import { NO_TIMER, rolledOut } from '../support/fleets.js';
import { expect, test, type Story } from '../support/harness.js';

const SYNC_WAVE = 'argocd.argoproj.io/sync-wave';
/** Makes an Application as healthy, to its parent, as it says it is. */
const APPLICATION_HEALTH = `
local health = obj.status and obj.status.health
return { status = health and health.status or "Progressing", message = "" }
`;

async function configure(t: Story, key: string, value: string | null): Promise<void> {
  await t.api.patch('ConfigMap', 'argocd-cm', { data: { [key]: value } }, { fieldManager: 'lab-patch' });
}

test('a parent that tracks by label, and waits on sync waves for healthy children, neither deadlocks nor leaks', async ({
  t,
  onTestFinished,
}) => {
  const settings = {
    'application.resourceTrackingMethod': 'label',
    'resource.customizations.health.argoproj.io_Application': APPLICATION_HEALTH,
  };
  for (const [key, value] of Object.entries(settings)) {
    onTestFinished(() => configure(t, key, null));
    await configure(t, key, value);
  }
  const waves = [['c'], ['b'], ['a']];
  const commit = (image: string) =>
    t.commitChildren(
      'root',
      waves.flat().map((name, index) =>
        t.application(name, {
          image,
          wave: index + 1,
          annotations: { [SYNC_WAVE]: String(index) },
        }),
      ),
    );
  await commit('web:v1');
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
  await rolledOut(t, 'web:v1', waves);

  await commit('web:v2');
  await t.refresh('root');
  await rolledOut(t, 'web:v2', waves);
  await t.synced('root');

  // The parent now waits for a child of a rollout that does not exist, and never reaches the one after it.
  const stuck = (name: string, syncWave: string) =>
    t.application(name, { image: 'web:v1', wave: 1, rollout: 'missing', annotations: { [SYNC_WAVE]: syncWave } });
  await t.repo.commit({ 'parents/root/others.yaml': [stuck('stuck', '8'), stuck('unreached', '9')] });
  await commit('web:v3');
  await t.refresh('root');
  await rolledOut(t, 'web:v3', waves);
  expect(await t.api.find('Application', t.name('unreached'))).toBeUndefined();
});

test("Applications and their parent outside Argo CD's namespace go in order", async ({ t, onTestFinished }) => {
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
