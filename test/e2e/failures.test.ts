import { describe, expect, test, type Manifest, type Story } from '../support/harness.js';
import { KINDS, startFleet } from '../support/steered-fleet.js';

/** A resource that Argo CD counts as the member's, finds in no source and may not prune. */
function leftover(t: Story, member: string): Manifest {
  const annotations = {
    'argocd.argoproj.io/tracking-id': `${t.name(member)}:/ConfigMap:${t.namespace}/leftover`,
    'argocd.argoproj.io/sync-options': 'Prune=false',
  };
  const labels = { 'app.kubernetes.io/instance': t.name(member) };
  return {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: 'leftover', namespace: t.namespace, labels, annotations },
  };
}

describe.for(KINDS)('a %s', (kind) => {
  test('waits for a member that is for ever OutOfSync, until deadline and maxFailures let it pass', async ({ t }) => {
    const fleet = await startFleet(t, kind, { waves: { canary: ['a'], prod: ['b'] } });
    await t.apply(leftover(t, 'a'));
    await fleet.send('web:v2');
    await t.ready('web:v2', ['a']);
    await fleet.until({ reason: 'NotReady', message: expect.stringMatching(`${t.name('a')}.*OutOfSync`) });

    await fleet.setPolicy({ waves: { canary: { deadline: '1s' } } });
    await fleet.until({ phase: 'Halted', reason: 'MembersFailed' });
    await t.expectStays({ b: 'web:v1' }, 1000);

    await fleet.setPolicy({ waves: { canary: { deadline: '1s', maxFailures: 1 } } });
    await fleet.finished('web:v2');
    const canary = { ready: 0, failed: 1, blockers: [{ name: t.name('a'), reason: 'DeadlineExceeded' }] };
    await fleet.until({ ready: '1/2', message: '1 member Ready; 1 failed', waves: [canary, { ready: 1 }] });
    expect(await fleet.event('FailuresTolerated')).toContain(`Wave canary has passed with 1 failed: ${t.name('a')}`);
  });

  test('that fails spreads no further, and its revert and its fix are admitted', async ({ t }) => {
    const fleet = await startFleet(t, kind, { waves: { canary: ['a'], prod: ['b'] } });
    await fleet.send('web:bad');
    await fleet.until({ phase: 'Halted', wave: 'canary' });
    expect(await fleet.event('Halted')).toEqual([`${t.name('a')} failed in wave canary: it is Degraded`]);
    await t.expectStays({ a: 'web:bad', b: 'web:v1' });

    await fleet.send('web:v1');
    await fleet.finished('web:v1');

    await fleet.send('web:bad-again');
    await fleet.until({ phase: 'Halted' });
    await fleet.send('web:v2');
    await fleet.finished('web:v2');
    await t.expectOrder('web:v2', [['a'], ['b']]);
    expect(await t.history('b')).toEqual(['web:v1', 'web:v2']);
  });
});
