import { HOLD_ANNOTATION, REQUEST_ANNOTATION } from '../../api/names.js';
import { encodeRecord } from '../../webhook/admission/record.js';
import type { Application } from '../../webhook/argo/application.js';
import { expect, test } from '../support/harness.js';
import { atRest, eventOn, holdOf, refused, succeeds } from '../support/held-members.js';

test('a manual sync passes a held commit, and a dry run or a partial sync does not open the gate', async ({ t }) => {
  const commit = (image: string) =>
    t.repo.commit({ 'apps/a/all.yaml': ['a', 'side'].map((name) => t.deployment(name, image)) });
  const sync = (...flags: string[]) => succeeds(t.argocd(['app', 'sync', t.name('a'), '--async', ...flags]));
  async function staysHeld(side: string) {
    await t.eventually(async () => expect((await t.app('a')).operation).toBeUndefined());
    await t.refresh('a');
    // Self-heal waits two seconds after the last operation.
    await t.expectStays({ a: 'web:v1', side }, 3000);
  }
  await commit('web:v1');
  await t.apply(t.rollout(), t.application('a', { wave: 1 }));
  await atRest(t, 'web:v1', ['a']);
  await succeeds(t.wavegate(['pause', t.id]));
  await commit('web:v2');
  await t.refresh('a');

  // Started with kubectl, straight after an automated sync, whose marks Argo CD would leave on it.
  const resources = [{ group: 'apps', kind: 'Deployment', name: 'side' }];
  await t.patchApp('a', { operation: { sync: { resources } } });
  await t.received('web:v2', ['side']);
  await staysHeld('web:v2');

  await commit('web:v3');
  await sync('--dry-run');
  await staysHeld('web:v2');
  await sync('--resource', 'apps:Deployment:side');
  await t.received('web:v3', ['side']);
  await staysHeld('web:v3');

  await sync();
  await t.ready('web:v3', ['a']);
  expect(await eventOn(t, 'a', 'Bypassed')).toContain('has not released');
});

test('a held spec can be seen, discarded and promoted, and stops neither self-heal nor a manual sync', async ({
  t,
}) => {
  const set = (image: string) => t.applicationSet('set', [{ name: 'a', wave: 1 }], { template: { image } });
  const wavegate = (verb: string, ...flags: string[]) => succeeds(t.wavegate([verb, t.id, ...flags]));
  await t.apply(t.rollout(), set('web:v1'));
  await atRest(t, 'web:v1', ['a']);
  await wavegate('pause');
  await t.apply(set('web:v2'));
  await t.eventually(async () => expect(await holdOf(t, 'a')).toBeDefined());
  expect((await t.wavegate(['diff', t.id])).stdout).toMatch(/web:v1[^]*web:v2/);

  await t.apply({ ...t.deployment('a', 'web:drift'), metadata: { name: 'a', namespace: t.namespace } });
  await t.eventually(async () => expect(await t.history('a')).toEqual(['web:v1', 'web:drift', 'web:v1']));
  await t.synced('a');
  await succeeds(t.argocd(['app', 'sync', t.name('a'), '--async']));
  expect(await eventOn(t, 'a', 'SyncedOldSpec')).toContain(`wavegate promote ${t.id} --app ${t.name('a')}`);

  await wavegate('discard');
  await wavegate('resume');
  // Any change to a member has the set send its spec again.
  await t.patchApp('a', { metadata: { annotations: { nudge: '1' } } });
  await t.eventually(async () => expect((await t.app('a')).metadata.annotations).not.toHaveProperty('nudge'));
  await t.expectStays({ a: 'web:v1' });

  await wavegate('pause');
  const discarded = await holdOf(t, 'a');
  await t.apply(set('web:v3'));
  await t.eventually(async () => expect(await holdOf(t, 'a')).not.toBe(discarded));
  await wavegate('promote', '--app', t.name('a'));
  await atRest(t, 'web:v3', ['a']);
  expect(await t.history('a')).not.toContain('web:v2');
});

test('a hold record from outside is dropped, and nothing can be added to a held change of project', async ({ t }) => {
  const annotate = (short: string, annotations: object, labels?: object) =>
    t.patchApp(short, { metadata: { annotations, labels } });
  /** A record that the webhook would accept as its own. */
  async function copied(short: string) {
    const parts = [{ writer: 'kubectl', edits: [{ path: ['project'], value: 'other' }], ownership: [] }];
    return { [HOLD_ANNOTATION]: encodeRecord({ parts }, (await t.app(short)) as unknown as Application) };
  }
  const manual = { image: 'web:v1', spec: { syncPolicy: undefined } };
  await t.apply(t.application('joins', manual));
  await annotate('joins', await copied('joins'));
  expect(await holdOf(t, 'joins')).toBeDefined();
  // With no WaveRollout, what is held stays held.
  const member = t.application('a', { ...manual, wave: 1, annotations: await copied('joins') });
  expect((await succeeds(t.kubectlApply([member]))).stderr).toContain('was dropped');
  await annotate('joins', {}, member.metadata.labels);
  await annotate('a', await copied('a'));
  for (const short of ['a', 'joins']) {
    expect(await holdOf(t, short)).toBeUndefined();
    await eventOn(t, short, 'RecordDropped');
  }

  await t.patchApp('a', { spec: { project: t.name('next') } });
  const record = await holdOf(t, 'a');
  await annotate('a', await copied('a'));
  await succeeds(t.kubectl(['annotate', 'application', t.name('a'), `${HOLD_ANNOTATION}-`]));
  await annotate('a', { [REQUEST_ANNOTATION]: JSON.stringify({ action: 'release', vetted: true }) });
  await refused(
    t.argocd(['app', 'set', t.name('a'), '--revision-history-limit=20']),
    /spec.project is held.*wavegate discard/,
  );
  expect([await holdOf(t, 'a'), (await t.app('a')).spec]).toEqual([record, member.spec]);
});
