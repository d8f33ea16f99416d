import { expect, test } from '../support/harness.js';

test('the lab deploys an ungated Application from Git, and reports its health to Argo CD', async ({ t }) => {
  await t.commitImages({ web: 'web:v1' });
  await t.apply(t.application('web'));
  await t.ready('web:v1', ['web']);
  await t.synced('web');

  const sha = await t.commitImages({ web: 'web:bad' });
  await t.refresh('web');
  await t.eventually(async () =>
    expect((await t.app('web')).status).toMatchObject({ sync: { revision: sha }, health: { status: 'Degraded' } }),
  );
  expect(await t.history('web')).toEqual(['web:v1', 'web:bad']);
});

test('expectOrder fails when a later wave does not wait', async ({ t }) => {
  await t.stall('slow');
  await t.apply(t.applicationSet('set', [{ name: 'slow' }, { name: 'fast' }], { template: { image: 'web:v1' } }));
  await t.received('web:v1', ['slow']);
  await t.ready('web:v1', ['fast']);
  await t.letGo('slow');
  await t.ready('web:v1', ['slow']);
  await t.apply(t.application('last', { image: 'web:v1' }));
  await t.ready('web:v1', ['last']);

  await t.expectOrder('web:v1', [['slow', 'fast'], ['last']]);
  await expect(t.expectOrder('web:v1', [['slow'], ['fast']])).rejects.toThrow(
    'fast received web:v1 before slow was ready on it',
  );
  await expect(t.expectOrder('web:v2', [['slow'], ['fast']])).rejects.toThrow('no order to judge');
  expect(await t.maxInFlight('web:v1', ['slow', 'last'])).toBe(1);
});
