import { describe, expect, test } from '../support/harness.js';
import { deliveryOf, KINDS, startFleet } from '../support/steered-fleet.js';

describe.for(KINDS)('a %s', (kind) => {
  test('soaks from the start again after its wave was Degraded', async ({ t }) => {
    const waves = { canary: ['a'], prod: ['b'] };
    const fleet = await startFleet(t, kind, { waves, policy: { waves: { canary: { soak: '1h' } } } });
    await fleet.send('web:v2');
    await fleet.soaking('web:v2');
    await t.expectStays({ b: 'web:v1' }, 3000);

    await t.degrade('a');
    await fleet.kubectlWait('Halted');
    // It has been Ready for this long already, but not without a break.
    await fleet.setPolicy({ waves: { canary: { soak: '3s' } } });
    const recoveredAt = await t.now();
    await t.recover('a');
    await fleet.finished('web:v2');
    expect((await deliveryOf(t, 'b', 'web:v2')).receivedAt).toBeGreaterThanOrEqual(recoveredAt + 3000);
  });

  test('skips one wait with promote, and all of them but not the order with promote --full', async ({ t }) => {
    const checks = [{ name: 'never', query: 'absent(vector(1))', max: 0 }];
    const fleet = await startFleet(t, kind, {
      waves: { canary: ['a'], prod: ['b'] },
      policy: { waves: { canary: { soak: '1h' }, prod: { approval: true } } },
    });
    await fleet.send('web:v2');
    await fleet.soaking('web:v2');
    await fleet.steer('promote');
    await fleet.kubectlWait('NeedsApproval');
    await t.expectStays({ b: 'web:v1' }, 1000);

    await fleet.setPolicy({ defaults: { soak: '1h', checks }, waves: { prod: { approval: true } } });
    await t.stall('a');
    // Nobody tells Argo CD of the hotfix: the command must find it.
    await fleet.write('web:hotfix');
    await fleet.steer('promote', '--full');
    await t.received('web:hotfix', ['a']);
    await t.expectStays({ b: 'web:v1' }, 1000);
    await t.letGo('a');
    await fleet.finished('web:hotfix');
    await t.expectOrder('web:hotfix', [['a'], ['b']]);
    expect(await t.history('b')).toEqual(['web:v1', 'web:hotfix']);
    await fleet.kubectlWait('Ready');

    await fleet.send('web:v3');
    await t.ready('web:v3', ['a']);
    await fleet.until({ reason: 'CheckInconclusive', wave: 'canary' });
    expect(await t.images()).toEqual({ a: 'web:v3', b: 'web:hotfix' });
  });
});
