import { onTestFinished } from 'vitest';
import { REPORT_HEALTH_ANNOTATION } from '../../generator/argocd/health.js';
import { argoCdConfig } from '../../generator/index.js';
import { SYNC_WAVE_ANNOTATION, SYNC_WAVES } from '../../generator/sync-waves.js';
import { expect, test, type Manifest, type Story } from '../support/harness.js';

interface Action {
  name: string;
  disabled?: boolean;
  displayName?: string;
  params?: { name: string }[];
}

/** Makes the requests that Argo CD's web UI makes, about the test's rollout in the Application `root`. */
function webUi(t: Story) {
  const { address, token } = t.lab.argocd!.server!;
  const target = {
    namespace: 'argocd',
    resourceName: t.id,
    group: 'wavegate.dev',
    version: 'v1alpha1',
    kind: 'WaveRollout',
  };
  async function call<T>(path: string, body?: object): Promise<T> {
    const response = await fetch(`http://${address}/api/v1/applications/${t.name('root')}/${path}`, {
      headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
      ...(body && { method: 'POST', body: JSON.stringify(body) }),
    });
    if (!response.ok) throw new Error(await response.text());
    return (await response.json()) as T;
  }
  return {
    async menu(): Promise<Record<string, Action>> {
      const { actions } = await call<{ actions: Action[] }>(
        `resource/actions?${new URLSearchParams(target).toString()}`,
      );
      return Object.fromEntries(actions.map((action) => [action.name, action]));
    },
    click: ({ name, params = [] }: Action, value: string) =>
      call('resource/actions/v2', {
        ...target,
        action: name,
        resourceActionParameters: params.map((param) => ({ ...param, value })),
      }),
    showsHealth: (status: string, message: string) =>
      t.eventually(
        async () => {
          await t.refresh('root');
          const { nodes } = await call<{ nodes: { kind: string; health?: object }[] }>('resource-tree');
          const { health } = nodes.find(({ kind }) => kind === 'WaveRollout') ?? {};
          expect(health).toMatchObject({ status, message: expect.stringContaining(message) });
        },
        { interval: 400, timeout: 30_000 },
      ),
  };
}

function annotated(manifest: Manifest, annotations: Record<string, string>): Manifest {
  return { ...manifest, metadata: { ...manifest.metadata, annotations } };
}

test('Argo CD shows and steers a rollout, and its parent never waits for it', async ({ t }) => {
  const data = Object.fromEntries(Object.keys(argoCdConfig()).map((key) => [key, null]));
  onTestFinished(async () => {
    await t.api.patch('ConfigMap', 'argocd-cm', { data });
  });
  const { stdout: patch } = await t.wavegate(['argocd-config']);
  expect(await t.kubectl(['patch', 'configmap', 'argocd-cm', '--patch', patch])).toMatchObject({ code: 0 });

  const ui = webUi(t);
  const runAction = (name: string) => t.argocd(['app', 'actions', 'run', t.name('root'), name, '--kind=WaveRollout']);
  const status = async () => (await t.getRollout()).status;
  const rollout = t.rollout({ waves: [{ name: 'canary' }, { name: 'prod', approval: true }] });
  const commit = (image: string) =>
    t.commitChildren('root', [
      // As the generator lays it out: the sync must get past the rollout to reach the members.
      annotated(rollout, { [SYNC_WAVE_ANNOTATION]: String(SYNC_WAVES.rollout) }),
      t.application('a', { wave: 'canary', image }),
      t.application('b', { wave: 'prod', image }),
    ]);

  await commit('web:bad');
  await t.apply(t.parent('root'));
  await ui.showsHealth('Healthy', 'Halted: ');
  await t.synced('root');

  const shownBefore = await t.eventually(async () => {
    const { approve } = await ui.menu();
    expect(approve?.displayName).toMatch(/^approve wave prod: specs \w+ at [0-9a-f]{40}$/);
    return approve!;
  });
  const fix = await commit('web:v2');
  await t.refresh('root');
  await t.ready('web:v2', ['a']);
  await ui.showsHealth('Healthy', 'wave prod needs approval');

  await expect(ui.click(shownBefore, 'yes')).rejects.toThrow('has changed since the menu was opened');
  await t.eventually(async () => expect(ui.click((await ui.menu()).approve!, 'no')).rejects.toThrow('not approved'));
  expect((await runAction('approve')).stderr).toContain('nothing says which change to approve');
  expect((await status())?.commands).toBeUndefined();

  const reportHealth = { metadata: { annotations: { [REPORT_HEALTH_ANNOTATION]: 'true' } } };
  await t.api.patch('WaveRollout', t.id, reportHealth);
  await ui.showsHealth('Suspended', 'needs approval');
  expect(await runAction('pause')).toMatchObject({ code: 0 });
  await ui.showsHealth('Suspended', 'Paused: paused by someone through Argo CD');
  const { pause, resume } = await ui.menu();
  expect([pause?.disabled, resume?.disabled ?? false]).toEqual([true, false]);
  expect(await runAction('resume')).toMatchObject({ code: 0 });
  await ui.showsHealth('Suspended', 'needs approval');

  expect(await t.images()).toEqual({ a: 'web:v2' });
  await t.eventually(async () => {
    const { approve } = await ui.menu();
    expect(approve?.displayName).toContain(fix);
    await ui.click(approve!, 'yes');
  });
  await t.ready('web:v2', ['b']);
  await ui.showsHealth('Healthy', 'Complete: ');
  expect(await t.history('b')).toEqual(['web:v2']);
  expect((await status())?.commands).toMatchObject(
    ['pause', 'resume', 'approve'].map((verb) => ({ verb, ok: true, by: 'someone through Argo CD' })),
  );

  await t.degrade('a');
  await ui.showsHealth('Degraded', 'Halted: ');
});
