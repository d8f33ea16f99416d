import { expect, test, type Story } from '../support/harness.js';
import { steering } from '../support/steered-fleet.js';

const CASCADE = ['resources-finalizer.argocd.argoproj.io'];
const MEMBERS = [
  { name: 'a', wave: 0 },
  { name: 'b', wave: 1 },
];

/** Deletes the owner while the last wave's Deployment cannot go, and then lets it. */
async function expectReverseDeletion(t: Story, deleteOwner: () => Promise<unknown>): Promise<void> {
  await t.ready('web:v1', ['a', 'b']);
  await steering(t).until({ phase: 'Complete' });
  const keep = (finalizers: string[] | null) =>
    t.api.patch('Deployment', 'b', { metadata: { finalizers } }, { namespace: t.namespace });
  const deletionOf = async (name: string) =>
    (await t.api.get('Deployment', name, t.namespace)).metadata.deletionTimestamp;
  await keep(['example.com/slow']);

  await deleteOwner();
  await t.eventually(async () => expect(await deletionOf('b')).toBeDefined());
  await t.consistently(async () => expect(await deletionOf('a')).toBeUndefined());
  await keep(null);
  await t.eventually(async () => {
    expect(await t.images()).toEqual({});
    expect(await t.api.find('Application', t.name('a'))).toBeUndefined();
  });
}

test('deleting an ApplicationSet takes its last wave first', async ({ t }) => {
  const set = t.applicationSet('set', MEMBERS, { template: { image: 'web:v1' } });
  await t.apply(t.rollout({ deletionOrder: 'Reverse' }), set);
  await expectReverseDeletion(t, () => t.api.delete('ApplicationSet', t.name('set')));
});

test('deleting a parent takes its last wave first, though the WaveRollout is one of its resources', async ({ t }) => {
  const children = MEMBERS.map(({ name, wave }) => t.application(name, { wave, image: 'web:v1', finalizers: CASCADE }));
  await t.commitChildren('root', [t.rollout({ deletionOrder: 'Reverse' }), ...children]);
  await t.apply(t.parent('root', { finalizers: CASCADE }));
  await expectReverseDeletion(t, () => t.api.delete('Application', t.name('root')));
  await t.eventually(async () => expect(await t.api.find('Application', t.name('root'))).toBeUndefined());
});
