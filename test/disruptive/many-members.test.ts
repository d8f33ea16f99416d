import { NO_TIMER } from '../support/fleets.js';
import { expect, test, type Application } from '../support/harness.js';

const numbered = (count: number) => Array.from({ length: count }, (_, index) => `m${index}`);

test('maxUpdate: 1 is never overrun by twenty writes at once through two replicas', async ({ t, onTestFinished }) => {
  const names = numbered(20);
  const write = (image: string) => Promise.all(names.map((name) => t.apply(t.application(name, { wave: 0, image }))));
  onTestFinished(() => t.control.stop('wavegate-1'));
  await t.control.start('wavegate-1');
  for (const name of names) await t.delay(name, 50);
  await t.apply(t.rollout());
  await write('web:v1');
  await t.ready('web:v1', names);
  await t.complete();

  await t.apply(t.rollout({ defaults: { maxUpdate: 1 } }));
  await t.rolloutShows({ observedGeneration: 2 });
  await write('web:v2');
  await t.ready('web:v2', names, 120_000);
  expect(await t.maxInFlight('web:v2')).toBe(1);
});

test('100 held members do not change while their ApplicationSet sends them again, and the status stays small', async ({
  t,
}) => {
  const elements = [{ name: 'first', wave: 1 }, ...numbered(100).map((name) => ({ name, wave: 2 }))];
  const set = (image: string) => t.applicationSet('set', elements, { template: { image } });
  const waves = [{ name: '1' }, { name: '2' }];
  await t.stall('first');
  await t.apply(t.rollout({ ...NO_TIMER, waves }), set('web:v1'));
  await t.received('web:v1', ['first']);
  await t.rolloutShows({ waves: [{}, { held: 100 }] });
  await t.apply(set('web:v2'));
  await t.received('web:v2', ['first']);

  async function versions() {
    const selection = { labelSelector: `wavegate.dev/rollout=${t.id},wavegate.dev/wave=2` };
    const members = await t.api.list<Application>('Application', selection);
    expect(members.filter(({ metadata }) => metadata.annotations?.['wavegate.dev/held'])).toHaveLength(100);
    return members.map(({ metadata }) => metadata.resourceVersion);
  }
  const before = await t.eventually(async () => {
    const since = Date.now();
    const first = await versions();
    await t.expectStays({ first: 'web:v2' }, 2000);
    expect(await t.countWrites({ since })).toEqual({});
    return first;
  });

  const since = Date.now();
  await t.patchApp('first', { metadata: { annotations: { 'example.com/note': 'starts a pass' } } });
  await t.eventually(async () =>
    expect((await t.countWrites({ since }))['argocd-applicationset-controller']).toBeGreaterThan(100),
  );
  expect(await versions()).toEqual(before);
  expect(await t.countWrites({ since })).not.toHaveProperty('wavegate');
  expect(await t.images()).toEqual({ first: 'web:v2' });
  expect(JSON.stringify((await t.getRollout()).status).length).toBeLessThan(6000);
});
