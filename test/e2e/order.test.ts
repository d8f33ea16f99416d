import { expect, test, type Story } from '../support/harness.js';

const MEMBERS = [
  { name: 'c', wave: 1 },
  { name: 'b', wave: 2 },
  { name: 'a', wave: 3 },
];
const WAVES = [['c'], ['b'], ['a']];
const ALL = ['a', 'b', 'c'];

/** Named so that the ApplicationSet controller writes the last wave first. */
const set = (t: Story, image: string) => t.applicationSet('set', MEMBERS, { template: { image } });

async function complete(t: Story): Promise<void> {
  await t.eventually(async () => expect((await t.getRollout()).status).toMatchObject({ phase: 'Complete' }));
}

test('an ApplicationSet is deployed and then updated wave by wave', async ({ t }) => {
  await t.apply(t.rollout(), set(t, 'web:v1'));
  await t.ready('web:v1', ALL);
  await t.expectOrder('web:v1', WAVES);

  await t.stall('c');
  await t.apply(set(t, 'web:v2'));
  await t.received('web:v2', ['c']);
  await t.expectStays({ a: 'web:v1', b: 'web:v1' });
  await t.letGo('c');
  await t.ready('web:v2', ALL);
  await t.expectOrder('web:v2', WAVES);
  await complete(t);
});

test('a commit that the last wave sees first waits for the earlier waves', async ({ t }) => {
  await t.commitImages({ a: 'web:v1', b: 'web:v1', c: 'web:v1' });
  await t.apply(t.rollout(), t.applicationSet('set', MEMBERS));
  await t.ready('web:v1', ALL);
  await complete(t);

  await t.commitImages({ a: 'web:v2', b: 'web:v2', c: 'web:v2' });
  await t.refresh('a');
  await t.ready('web:v2', ALL);
  await t.expectOrder('web:v2', WAVES);
  await complete(t);
});
