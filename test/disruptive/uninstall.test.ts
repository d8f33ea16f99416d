import { onTestFinished } from 'vitest';
import { HOLD_ANNOTATION } from '../../api/names.js';
import { eventually } from '../../lab/wait.js';
import { CRDS } from '../../operator/uninstall/install.js';
import { expect, test, type Story } from '../support/harness.js';

const installed = async (t: Story) => (await t.kubectl(['get', 'mutatingwebhookconfiguration', 'wavegate'])).code === 0;
const holds = async (t: Story, short: string) => HOLD_ANNOTATION in ((await t.app(short)).metadata.annotations ?? {});

/** Starting Wavegate applies the install again. */
function reinstallAfterwards(t: Story): void {
  onTestFinished(async () => {
    await t.control.stop('wavegate');
    try {
      const crd = () => t.api.client.find(CRDS, { name: 'waverollouts.wavegate.dev' });
      await eventually(async () => expect((await crd())?.metadata.deletionTimestamp).toBeUndefined());
    } finally {
      await t.control.start('wavegate');
    }
  });
}

test('uninstall refuses to let a held change ship at once, and delivers it in order', async ({ t }) => {
  reinstallAfterwards(t);
  const members = [
    { name: 'a', wave: 0 },
    { name: 'b', wave: 1 },
  ];
  const set = (image: string) => t.applicationSet('set', members, { template: { image } });
  await t.apply(t.rollout(), set('web:v1'));
  await t.ready('web:v1', ['a', 'b']);
  await t.stall('a');
  await t.apply(set('web:v2'));
  await t.received('web:v2', ['a']);

  expect(await t.wavegate(['uninstall'])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('value: web:v2'),
    stderr: expect.stringContaining('--deliver or --discard'),
  });
  expect(await t.wavegate(['uninstall', '--discard'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('would send it again'),
  });

  const uninstalling = t.wavegate(['uninstall', '--deliver']);
  await t.expectStays({ b: 'web:v1' }, 1500);
  await t.letGo('a');
  expect(await uninstalling).toMatchObject({ code: 0, stdout: expect.stringContaining('Wavegate is uninstalled') });
  expect(await t.images()).toEqual({ a: 'web:v2', b: 'web:v2' });
  await t.expectOrder('web:v2', [['a'], ['b']]);
  expect(await holds(t, 'b')).toBe(false);
  const kinds =
    'mutatingwebhookconfigurations,clusterroles,clusterrolebindings,roles,rolebindings,serviceaccounts,secrets,leases';
  expect((await t.kubectl(['get', kinds, '-A', '-l', 'app.kubernetes.io/name=wavegate', '-o', 'name'])).stdout).toBe(
    '',
  );
});

test('uninstall --discard restores the apply bookkeeping, and ships nothing', async ({ t }) => {
  reinstallAfterwards(t);
  const idle = { syncPolicy: {} };
  const members = (image: string) => [
    t.application('a', { wave: 0, image }),
    t.application('stray', { wave: 0, rollout: 'none', image, spec: idle }),
  ];
  await t.apply(t.rollout());
  await t.kubectlApply(members('web:v1'));
  await t.ready('web:v1', ['a']);
  const annotations = async () => [
    (await t.app('a')).metadata.annotations,
    (await t.app('stray')).metadata.annotations,
  ];
  const before = await annotations();
  await t.wavegate(['pause', t.id]);
  await t.kubectlApply(members('web:v2'));
  expect([await holds(t, 'a'), await holds(t, 'stray')]).toEqual([true, true]);

  expect(await t.wavegate(['uninstall', '--deliver'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('cannot finish as it stands'),
  });
  expect(await t.wavegate(['uninstall', '--discard'])).toMatchObject({ code: 0 });
  expect(await installed(t)).toBe(false);
  await t.expectStays({ a: 'web:v1' }, 1000);
  const applied = (all: typeof before) =>
    all.map((each) => Object.entries(each ?? {}).map(([key, text]) => [key, JSON.parse(text).spec]));
  expect(applied(await annotations())).toEqual(applied(before));

  await t.kubectlApply(members('web:v3'));
  await t.received('web:v3', ['a']);
});

test('with Wavegate down, only pause is accepted, and uninstall removes nothing', async ({ t }) => {
  reinstallAfterwards(t);
  await t.apply(t.rollout());
  await t.control.stop('wavegate');
  for (const args of [['resume', t.id], ['uninstall']])
    expect(await t.wavegate(args)).toMatchObject({ code: 1, stderr: expect.stringContaining('Wavegate is down') });
  expect(await installed(t)).toBe(true);
  expect(await t.wavegate(['pause', t.id])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('pause recorded'),
  });
  await t.control.start('wavegate');
  await t.eventually(async () => expect((await t.getRollout()).status?.phase).toBe('Paused'));
});

test('uninstall leaves an install that Argo CD syncs from Git to be removed there', async ({ t }) => {
  // The window keeps the root from touching the lab's own install.
  const spec = {
    sourceRepos: ['*'],
    destinations: [{ server: '*', namespace: '*' }],
    clusterResourceWhitelist: [{ group: '*', kind: '*' }],
    syncWindows: [{ kind: 'deny', schedule: '* * * * *', duration: '1h', applications: ['*'] }],
  };
  await t.apply({
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'AppProject',
    metadata: { name: t.id, namespace: 'argocd' },
    spec,
  });
  const webhook = {
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: 'MutatingWebhookConfiguration',
    metadata: { name: 'wavegate' },
  };
  await t.commitChildren('root', [webhook]);
  await t.apply(t.parent('root', { spec: { project: t.id } }));
  await t.eventually(async () => expect((await t.app('root')).status?.resources).toHaveLength(1));

  expect(await t.wavegate(['uninstall', '--dry-run'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('would put it back'),
  });
  expect(await t.wavegate(['uninstall', '--keep-install'])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(`from the source of argocd/${t.name('root')}`),
  });
  expect(await installed(t)).toBe(true);
});
