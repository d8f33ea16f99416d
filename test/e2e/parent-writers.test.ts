import { expect, test } from '../support/harness.js';
import { atRest, holdOf, twoWaves } from '../support/held-members.js';

const SERVER_SIDE = ['ServerSideApply=true'];
const DIFF = 'ServerSideDiff=true';
const WEBHOOK_DIFF = `${DIFF},IncludeMutationWebhook=true`;
const INFO = { info: [{ name: 'team', value: 'shop' }] };

// Without self-heal a parent writes once for each commit, so nothing that the webhook misreads is put right later.
test.for([
  { mode: 'client-side, with self-heal', selfHeal: true },
  { mode: 'client-side' },
  { mode: 'server-side, with self-heal', syncOptions: SERVER_SIDE, selfHeal: true },
  { mode: 'server-side', syncOptions: SERVER_SIDE },
  { mode: 'with Replace=true', syncOptions: ['Replace=true'] },
  { mode: 'client-side, with server-side diff', compare: DIFF },
  {
    mode: 'server-side, with a diff that includes webhooks',
    syncOptions: SERVER_SIDE,
    compare: WEBHOOK_DIFF,
  },
])('a parent that writes $mode: a revert never ships, and a change goes in order', async (parent, { t }) => {
  const { syncOptions, selfHeal, compare } = parent;
  async function commit(image: string, spec = {}) {
    await t.commitChildren('root', twoWaves(t, { image, spec }));
    await t.refresh('root');
  }
  await t.commitChildren('root', twoWaves(t, { image: 'web:v1', spec: INFO }));
  const annotations = compare ? { 'argocd.argoproj.io/compare-options': compare } : undefined;
  const syncPolicy = { automated: { prune: true, selfHeal }, syncOptions };
  await t.apply(t.rollout(), t.parent('root', { annotations, spec: { syncPolicy } }));
  await atRest(t, 'web:v1');
  const before = Object.keys((await t.app('b')).metadata.annotations ?? {});

  await t.stall('a');
  await commit('web:v2');
  await t.received('web:v2', ['a']);
  await t.eventually(async () => expect(await holdOf(t, 'b')).toBeDefined());
  // A sync of every child would withdraw the change by luck, so let the revert be the parent's only news of `b`.
  const [b] = twoWaves(t, { image: 'web:v1', spec: INFO });
  const [, a] = twoWaves(t, { image: 'web:v2' });
  await t.commitChildren('root', [b, a]);
  await t.refresh('root');
  await t.letGo('a');
  await atRest(t, 'web:v1', ['b']);

  await commit('web:v3');
  await atRest(t, 'web:v3');
  await t.expectOrder('web:v3', [['a'], ['b']]);
  expect(await t.history('b')).toEqual(['web:v1', 'web:v3']);
  await t.eventually(async () => {
    // That diff includes a child's generation, so a status write during it leaves any parent OutOfSync until its next poll.
    if (compare === WEBHOOK_DIFF) await t.refresh('root');
    await t.expectSynced('root');
  });
  const { spec, metadata } = await t.app('b');
  expect(spec).toEqual(twoWaves(t, { image: 'web:v3' })[0].spec);
  expect(Object.keys(metadata.annotations ?? {})).toEqual(before);
  expect(JSON.stringify(metadata)).not.toContain('wavegate.dev/held');
});
