import { describe, expect, test } from '../support/harness.js';
import { KINDS, startFleet } from '../support/steered-fleet.js';

const waves = { canary: ['a'], prod: ['b'] };

describe.for(KINDS)('a %s', (kind) => {
  test('that fails returns to the last good state, and goes again only on retry or a new change', async ({ t }) => {
    const fleet = await startFleet(t, kind, {
      waves,
      policy: { onFailure: 'Rollback', waves: { canary: { soak: '1h' } } },
    });
    await fleet.send('web:unproven');
    await fleet.soaking('web:unproven');
    await fleet.send('web:bad');
    const { rollback } = await fleet.until({ phase: 'RolledBack' });
    await t.ready('web:v1', ['a']);
    const once = ['web:v1', 'web:unproven', 'web:bad', 'web:v1'];
    expect(await t.history('a')).toEqual(once);

    // Any change to a member makes its ApplicationSet write it again.
    await t.patchApp('a', { metadata: { annotations: { touched: 'yes' } } });
    await t.refresh('a', 'b');
    await t.expectStays({ a: 'web:v1', b: 'web:v1' });
    expect(await fleet.status()).toMatchObject({ phase: 'RolledBack', rollback });

    await fleet.steer('retry');
    await t.eventually(async () => expect(await t.history('a')).toEqual([...once, 'web:bad', 'web:v1']));
    await fleet.until({ phase: 'RolledBack' });

    await fleet.setPolicy({ onFailure: 'Rollback' });
    await fleet.send('web:v2');
    await fleet.finished('web:v2');
    expect(await t.history('b')).toEqual(['web:v1', 'web:v2']);
  });

  test('is rolled back last wave first, with several sources and no history, by itself and by hand', async ({ t }) => {
    const fleet = await startFleet(t, kind, {
      waves,
      policy: { onFailure: 'Rollback' },
      multiSource: true,
      template: { spec: { revisionHistoryLimit: 0 } },
    });
    let since = await t.now();
    await fleet.send({ a: 'web:v2', b: 'web:bad' });
    await fleet.until({ phase: 'RolledBack' });
    await t.ready('web:v1', ['a', 'b']);
    await t.expectOrder('web:v1', [['b'], ['a']], since);
    expect(await t.history('a')).toEqual(['web:v1', 'web:v2', 'web:v1']);

    await fleet.send('web:v3');
    await fleet.finished('web:v3');
    since = await t.now();
    await fleet.steer('rollback');
    await fleet.until({ phase: 'RolledBack' });
    await t.ready('web:v1', ['a', 'b']);
    await t.expectOrder('web:v1', [['b'], ['a']], since);
    await t.expectStays({ a: 'web:v1', b: 'web:v1' }, 1000);
  });
});
