import fc from 'fast-check';
import { onTestFinished } from 'vitest';
import { HOLD_ANNOTATION, NAME, ROLLOUT_LABEL } from '../../api/names.js';
import { withAutoSyncOff } from '../../webhook/admission/hold.js';
import { sameMeaning } from '../../webhook/argo/spec.js';
import { expect, test, type Story } from '../support/harness.js';
import { atRest, eventOn, holdOf, refused, succeeds } from '../support/held-members.js';
import { nearSpecs } from '../support/spec-arbitraries.js';

const UNREACHABLE = 'failed calling webhook';

async function stopWavegate(t: Story): Promise<void> {
  onTestFinished(() => t.control.start('wavegate'));
  await t.control.stop('wavegate');
}

test('with no replica running, gated changes wait and operators carry on', async ({ t }) => {
  // Argo CD drops `recurse: false` in the same write that starts a sync.
  const spec = { source: { ...t.pathSource('apps/a'), directory: { recurse: false, include: '*.yaml' } } };
  const a = t.application('a', { wave: 1, spec });
  const b = (image: string) => t.application('b', { wave: 1, image });
  await t.commitImages({ a: 'web:v1' });
  await t.apply(t.rollout(), a, b('web:v1'));
  await atRest(t, 'web:v1');
  await succeeds(t.wavegate(['pause', t.id]));
  await t.apply(b('web:v2'));
  await stopWavegate(t);

  await refused(t.kubectlApply([b('web:v3')], '--server-side', '--force-conflicts'), UNREACHABLE);
  await refused(t.kubectl(['label', 'application', t.name('a'), `${ROLLOUT_LABEL}-`]), UNREACHABLE);
  await succeeds(t.kubectlApply([b('web:v3')], '--dry-run=server'));
  await t.patchApp('b', { metadata: { finalizers: ['resources-finalizer.argocd.argoproj.io'] } });
  const paused = t.wavegate(['pause', t.id]);
  await t.apply(t.application('outside', { image: 'web:v1' }), t.application('outside', { image: 'web:v2' }), a);
  for (const name of ['a', 'b']) {
    await t.apply({ ...t.deployment(name, 'web:drift'), metadata: { name, namespace: t.namespace } });
  }
  for (const name of ['a', 'b']) {
    await t.eventually(async () => expect(await t.history(name)).toEqual(['web:v1', 'web:drift', 'web:v1']));
  }
  await t.ready('web:v2', ['outside']);
  await t.synced('a', 'b');
  expect((await succeeds(paused)).stdout).toContain('pause recorded');

  await t.commitImages({ a: 'web:v2' });
  await t.refresh('a');
  await t.expectStays({ a: 'web:v1' }, 1000);
  await t.apply(a);
  // Argo CD 2 adds empty fields of its own.
  expect((await t.app('a')).spec).toMatchObject(a.spec);
  await succeeds(t.argocd(['app', 'sync', t.name('a'), '--async']));
  await t.ready('web:v2', ['a']);
  await t.apply(a);
  for (const name of ['a', 'b']) await succeeds(t.argocd(['app', 'set', t.name(name), '--sync-policy', 'none']));

  await t.control.start('wavegate');
  await succeeds(t.wavegate(['resume', t.id]));
  await t.eventually(async () => expect(await holdOf(t, 'b')).toBeUndefined());
  const { source, syncPolicy } = (await t.app('b')).spec;
  expect([source, syncPolicy?.automated]).toEqual([b('web:v2').spec.source, undefined]);
});

test('with no replica running, a write to a spec passes exactly if it keeps its meaning', async ({ t }) => {
  await stopWavegate(t);
  // Only the test may write to the object.
  const member = t.application('pair', { wave: 1, annotations: { 'argocd.argoproj.io/skip-reconcile': 'true' } });
  const { name } = member.metadata;
  async function passes(live: object, written: object): Promise<boolean> {
    await t.api.delete('Application', name);
    await t.apply({ ...member, spec: live });
    try {
      await t.api.patch('Application', name, [{ op: 'replace', path: '/spec', value: written }], { type: 'json' });
      return true;
    } catch (error) {
      // A condition that fails to evaluate would refuse the write with the webhook running, too.
      expect(String(error)).toContain(UNREACHABLE);
      return false;
    }
  }
  const parameters = (more: object) => Array.from({ length: 200 }, (_, index) => ({ name: `p${index}`, ...more }));
  const long = (more: object) => ({ ...member.spec, source: { repoURL: 'r', helm: { parameters: parameters(more) } } });
  const pairs = [
    ...fc.sample(nearSpecs, { seed: 20_260_102, numRuns: 300 }),
    [long({ forceString: false }), long({})] as const,
  ];

  const outcomes = [];
  for (const [live, written] of pairs) {
    const same = sameMeaning(withAutoSyncOff(live, written), written);
    outcomes.push({ same, passed: await passes(live, written), pair: JSON.stringify([live, written]) });
  }
  expect(outcomes.filter(({ same, passed }) => same !== passed)).toEqual([]);
  expect(new Set(outcomes.map(({ same }) => same)).size).toBe(2);
});

test("a record damaged while the webhook was not asked is reported, and costs no other member's change", async ({
  t,
}) => {
  const members = (image: string) => ['a', 'b'].map((name) => t.application(name, { wave: 1, image }));
  await t.apply(t.rollout(), ...members('web:v1'));
  await atRest(t, 'web:v1');
  await succeeds(t.wavegate(['pause', t.id]));
  await t.apply(...members('web:v2'));

  await stopWavegate(t);
  const webhooks = [{ name: 'gate.wavegate.dev', failurePolicy: 'Ignore' }];
  await succeeds(t.kubectl(['patch', 'mutatingwebhookconfiguration', NAME, '--patch', JSON.stringify({ webhooks })]));
  const annotations = { [HOLD_ANNOTATION]: (await holdOf(t, 'b'))?.slice(0, -20) };
  await t.eventually(() => t.patchApp('b', { metadata: { annotations } }));
  await t.control.start('wavegate');

  await succeeds(t.wavegate(['resume', t.id]));
  expect(await eventOn(t, 'b', 'CorruptRecord')).toContain('damaged');
  await t.ready('web:v2', ['a']);
  await expect(t.patchApp('b', { spec: { revisionHistoryLimit: 20 } })).rejects.toThrow('wavegate discard');
  expect(await t.history('b')).toEqual(['web:v1']);
  await t.apply(...members('web:v2'));
  await atRest(t, 'web:v2');
});
