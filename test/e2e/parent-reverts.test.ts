import { HOLD_ANNOTATION } from '../../api/names.js';
import type { RolloutSpec } from '../../api/rollout-spec.js';
import type { Manifest } from '../../lab/api.js';
import { containing, eventMessages, slowStart, windowedProject } from '../support/fleets.js';
import { expect, test, type Story } from '../support/harness.js';
import { atRest, succeeds, twoWaves } from '../support/held-members.js';

// A revert that a parent has seen, and does not write by itself or not at once.

const WAVES = { waves: [{ name: '1' }, { name: '2' }] };
const RESPECT = 'RespectIgnoreDifferences=true';
const ignoring = (pointer: string) => [{ group: 'argoproj.io', kind: 'Application', jsonPointers: [pointer] }];
const IGNORES_HOLD = ignoring(`/metadata/annotations/${HOLD_ANNOTATION.replace('/', '~1')}`);
const IGNORES_ANNOTATIONS = ignoring('/metadata/annotations');

/** Commits the root's children with these images, and has the root see that. */
async function commit(t: Story, first: string, last: string, ...others: Manifest[]): Promise<void> {
  const [[, a], [b]] = [twoWaves(t, { image: first }), twoWaves(t, { image: last })];
  await t.commitChildren('root', [b, a, ...others]);
  await t.refresh('root');
}

async function deploy(t: Story, root: Manifest, spec: RolloutSpec = {}): Promise<void> {
  await t.commitChildren('root', twoWaves(t, { image: 'web:v1' }));
  await t.apply(t.rollout({ ...WAVES, ...spec }), root);
  await atRest(t, 'web:v1');
  await t.complete();
}

/** Leaves `web:v2` held for `b` until `a` is let go, for so long that the root has been asked and has answered. */
async function holdLastWave(t: Story, write = () => commit(t, 'web:v2', 'web:v2')): Promise<void> {
  await t.stall('a');
  await write();
  await t.received('web:v2', ['a']);
  await t.held('b');
  await t.expectStays({ b: 'web:v1' }, 3000);
}

async function expectWithdrawn(t: Story): Promise<void> {
  await atRest(t, 'web:v1', ['b']);
  await t.complete();
  expect(await t.history('b')).toEqual(['web:v1']);
}

test.for([
  { mode: 'ignores the hold record', ignoreDifferences: IGNORES_HOLD, syncOptions: ['ApplyOutOfSyncOnly=true'] },
  { mode: 'ignores the hold record, as a member', ignoreDifferences: IGNORES_HOLD, wave: 1 },
  { mode: 'keeps annotations', ignoreDifferences: IGNORES_ANNOTATIONS, syncOptions: [RESPECT] },
  {
    mode: 'keeps annotations, server-side',
    ignoreDifferences: IGNORES_ANNOTATIONS,
    syncOptions: [RESPECT, 'ServerSideApply=true'],
  },
  {
    mode: 'keeps annotations, replacing',
    ignoreDifferences: IGNORES_ANNOTATIONS,
    syncOptions: [RESPECT, 'Replace=true'],
  },
  // Only some versions of Argo CD leave removed fields out of this diff.
  { mode: 'diffs server-side', annotations: { 'argocd.argoproj.io/compare-options': 'ServerSideDiff=true' } },
])('a revert never ships under a parent that $mode', async ({ ignoreDifferences, syncOptions, ...root }, { t }) => {
  const spec = { ignoreDifferences, syncPolicy: { automated: { prune: true }, syncOptions } };
  await deploy(t, t.parent('root', { wave: root.wave, annotations: root.annotations, spec }));

  await holdLastWave(t);
  await commit(t, 'web:v2', 'web:v1');
  await t.letGo('a');
  await expectWithdrawn(t);

  await commit(t, 'web:v3', 'web:v3');
  await atRest(t, 'web:v3');
  await t.expectOrder('web:v3', [['a'], ['b']]);
  await t.synced('root');
});

test('a revert that the parent calls Synced does not reach a first wave that was paused', async ({ t }) => {
  await deploy(t, t.parent('root', { spec: { ignoreDifferences: IGNORES_HOLD } }));
  await succeeds(t.wavegate(['pause', t.name()]));
  await commit(t, 'web:v2', 'web:v2');
  await t.held('a', 'b');
  await t.expectStays({ a: 'web:v1' }, 3000);

  await commit(t, 'web:v1', 'web:v1');
  await succeeds(t.wavegate(['resume', t.name()]));
  await expectWithdrawn(t);
  expect(await t.history('a')).toEqual(['web:v1']);
  await t.eventually(async () => expect(await eventMessages(t, 'Resynced', 'root')).not.toEqual([]));
});

test('a change that the parent calls Synced, and has not taken back, is delivered', async ({ t }) => {
  const ignoreDifferences = [...IGNORES_ANNOTATIONS, ...ignoring('/spec/source')];
  await deploy(t, t.parent('root', { spec: { ignoreDifferences } }));
  // The parent writes what it ignores only when something else makes it sync.
  await holdLastWave(t, () => commit(t, 'web:v2', 'web:v2', t.application('other', { image: 'other:v1' })));

  await t.repo.commit({ 'unrelated.txt': 'text' });
  await t.refresh('root');
  await t.letGo('a');
  await atRest(t, 'web:v2');
  await t.expectOrder('web:v2', [['a'], ['b']]);
});

test('a change still arrives after a commit that the parent passes over', async ({ t }) => {
  const annotations = { 'argocd.argoproj.io/manifest-generate-paths': '.' };
  await t.apply(t.repositorySecret());
  await deploy(t, t.parent('root', { annotations, spec: { syncPolicy: { automated: {} } } }));
  await holdLastWave(t);

  await t.repo.commit({ 'unrelated.txt': 'text' });
  await t.refresh('root');
  await t.letGo('a');
  await atRest(t, 'web:v2');
  await t.synced('root');
});

test('a wave waits for a parent that is slow to write a revert', async ({ t }) => {
  await deploy(t, t.parent('root'));
  await holdLastWave(t);

  await commit(t, 'web:v2', 'web:v1', await slowStart(t));
  await t.letGo('a');
  await t.rolloutShows({ reason: 'Settling', message: containing('has not applied all its children') });
  await t.letGo('slow');
  await expectWithdrawn(t);
});

test('under Finish, a parent that is a member gets to write a revert that is queued behind the batch', async ({
  t,
}) => {
  await deploy(t, t.parent('root', { wave: 1, spec: { syncPolicy: { automated: {} } } }), { onNewChange: 'Finish' });
  await holdLastWave(t);
  await commit(t, 'web:v3', 'web:v1');
  await t.letGo('a');
  await t.ready('web:v3', ['a']);
  await expectWithdrawn(t);
});

test.for([
  { mode: 'a parent' },
  // Argo CD can take a commit that it could not act on at first sight for one that changes nothing.
  { mode: 'one with manifest-generate-paths', annotations: { 'argocd.argoproj.io/manifest-generate-paths': '.' } },
])('a wave waits while a sync window keeps $mode from writing a revert', async ({ annotations }, { t }) => {
  await t.apply(windowedProject(t, []), t.repositorySecret());
  await deploy(t, t.parent('root', { annotations, spec: { project: t.id, syncPolicy: { automated: {} } } }));
  await holdLastWave(t);

  await t.apply(windowedProject(t, [{ kind: 'deny', schedule: '* * * * *', duration: '1h', applications: ['*'] }]));
  await commit(t, 'web:v2', 'web:v1');
  await t.letGo('a');
  await t.rolloutShows({ reason: 'Unapplied', wave: '2' });
  await t.apply(windowedProject(t, []));
  await expectWithdrawn(t);
});

test('a parent with no auto-sync that calls a held child Synced is left for a person to sync', async ({ t }) => {
  await deploy(t, t.parent('root', { spec: { ignoreDifferences: IGNORES_HOLD } }));
  await holdLastWave(t);

  await t.patchApp('root', { spec: { syncPolicy: null } });
  await commit(t, 'web:v2', 'web:v1');
  await t.letGo('a');
  await t.rolloutShows({ reason: 'Unapplied', wave: '2' });
  await t.patchApp('root', { operation: { sync: {} } });
  await expectWithdrawn(t);
});
