import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from '../support/harness.js';
import { KINDS, startFleet } from '../support/steered-fleet.js';

const waves = { canary: ['a'], prod: ['b'] };

/** Does something again and again for as long as `story` runs. */
async function whileRepeating(repeated: () => Promise<unknown>, story: () => Promise<void>): Promise<void> {
  const ended = new AbortController();
  const loop = async () => {
    while (!ended.signal.aborted) await repeated();
  };
  const [looping, told] = [loop(), story().finally(() => ended.abort())];
  await Promise.allSettled([looping, told]);
  await Promise.all([told, looping]);
}

test('unrelated commits restart no soak, and starve no wave even when they outrun every refresh', async ({ t }) => {
  const fleet = await startFleet(t, 'commit', { waves, policy: { waves: { canary: { soak: '1h' } } } });
  await fleet.send('web:v2');
  const readySince = await fleet.soaking('web:v2');
  for (const member of ['a', 'b', 'a']) {
    await fleet.commitUnrelated();
    await t.refresh(member);
  }
  await t.expectStays({ b: 'web:v1' }, 1500);
  await fleet.until({ reason: 'Soaking', waves: [{ readySince }, {}] });

  await whileRepeating(fleet.commitUnrelated, async () => {
    await fleet.setPolicy({ waves: { canary: { soak: '1s' } } });
    await t.ready('web:v2', ['b']);
  });
  await fleet.finished('web:v2');
  expect(await t.history('a')).toEqual(['web:v1', 'web:v2']);
});

describe.for(KINDS)('with onNewChange: Finish, a %s', (kind) => {
  test('reaches the last wave though newer ones arrive faster than the soak', async ({ t }) => {
    const policy = { onNewChange: 'Finish', waves: { canary: { soak: '3s' } } } as const;
    const fleet = await startFleet(t, kind, { waves, policy });
    let version = 1;
    await whileRepeating(
      () => fleet.send(`web:v${++version}`).then(() => sleep(1500)),
      () => t.eventually(async () => expect((await t.history('b')).length).toBeGreaterThan(1)),
    );
    await fleet.finished(`web:v${version}`);

    const journal = await t.journal();
    for (const { image, receivedAt } of journal.filter((each) => each.name === 'b').slice(1)) {
      const canary = journal.find((each) => each.name === 'a' && each.image === image);
      expect(receivedAt - (canary?.readyAt ?? Infinity), `soak of ${image}`).toBeGreaterThanOrEqual(3000);
    }
  });

  test('gives way when it is reverted or halts', async ({ t }) => {
    const fleet = await startFleet(t, kind, {
      waves,
      policy: { onNewChange: 'Finish', waves: { canary: { soak: '1h' } } },
    });
    await fleet.send('web:regretted');
    await fleet.soaking('web:regretted');
    await fleet.send('web:v1');
    await t.ready('web:v1', ['a']);

    await fleet.setPolicy({ onNewChange: 'Finish' });
    await fleet.finished('web:v1');
    await t.stall('a');
    await fleet.send('web:v2');
    await t.received('web:v2', ['a']);
    await fleet.send('web:v3');
    await t.expectStays({ a: 'web:v2', b: 'web:v1' });
    await t.degrade('a');
    await t.received('web:v3', ['a']);
    await t.recover('a');
    await t.letGo('a');
    await fleet.finished('web:v3');
    expect(await t.history('b')).toEqual(['web:v1', 'web:v3']);
  });
});
