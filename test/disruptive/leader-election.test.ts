import { setTimeout as sleep } from 'node:timers/promises';
import type { Lease } from '../../webhook/kube/lease-lock.js';
import { proxiedReplica } from '../chaos/replicas.js';
import { pairApplications, rolledOut } from '../support/fleets.js';
import { expect, test, type Story } from '../support/harness.js';
import { metric, PAIR, startPair, takeOver } from './replicas.js';

const SHORT = [
  '--leader-elect-lease-duration=3s',
  '--leader-elect-renew-deadline=2s',
  '--leader-elect-retry-period=400ms',
];
/** So long that, within a test's wait, only a hand-over seen through the watch can move the Lease. */
const LONG = [
  '--leader-elect-lease-duration=3m',
  '--leader-elect-renew-deadline=2m',
  '--leader-elect-retry-period=90s',
];

const leads = async (t: Story, name: string) => (await metric(t, name, 'wavegate_leader')) === 1;
const becomesLeader = (t: Story, name: string) =>
  t.eventually(async () => expect(await leads(t, name)).toBe(true), { timeout: 30_000 });

function roles(t: Story) {
  return t.eventually(async () => {
    const leading = await Promise.all(PAIR.map((name) => leads(t, name)));
    expect(leading.filter(Boolean)).toHaveLength(1);
    return { leader: PAIR[leading.indexOf(true)]!, follower: PAIR[leading.indexOf(false)]! };
  });
}

/** Leaves `web:v2` soaking in the first wave, and says when that ends. */
async function startSoak(t: Story): Promise<number> {
  await t.apply(t.rollout({ settle: '1s' }), ...pairApplications(t, { image: 'web:v1' }));
  await rolledOut(t, 'web:v1');
  await t.apply(t.rollout({ settle: '1s', waves: [{ name: '1', soak: '8s' }, { name: '2' }] }));
  await t.apply(...pairApplications(t, { image: 'web:v2' }));
  await t.rolloutShows({ reason: 'Soaking' });
  return Date.parse((await t.getRollout()).status!.waves![0]!.soakEndsAt!);
}

/** Ends the soak that `b`, having been Degraded, would have to start again. */
async function finishAfterRecovery(t: Story): Promise<void> {
  await t.rolloutShows({ phase: 'Halted' });
  expect(await t.history('a')).toEqual(['web:v1']);
  await t.apply(t.rollout({ settle: '1s' }));
  await t.recover('b');
  await t.ready('web:v2', ['a', 'b']);
}

test('on SIGTERM the leader hands its rollouts over, and goes on answering until its shutdown delay ends', async ({
  t,
}) => {
  await takeOver(t);
  await startPair(t, [...LONG, '--shutdown-delay=1m']);
  const { leader, follower } = await roles(t);

  await t.stall('b');
  await t.apply(t.rollout({ settle: '1s' }), ...pairApplications(t, { image: 'web:v1' }));
  await t.received('web:v1', ['b']);

  await t.control.signal(leader, 'SIGTERM');
  await becomesLeader(t, follower);
  expect(await leads(t, leader)).toBe(false);
  await t.letGo('b');
  await rolledOut(t, 'web:v1');
  expect(await t.control.logs(follower, t.name('a'))).toContain('"reason":"Released"');

  await t.control.signal(follower, 'SIGTERM');
  await t.eventually(async () => expect((await t.api.get<Lease>('Lease', 'wavegate')).spec?.holderIdentity).toBe(''));
  await t.apply(...pairApplications(t, { image: 'web:v2' }));
  await t.held('a', 'b');
  await t.control.stop('wavegate', 'SIGKILL');
});

test('a frozen leader wakes as a follower and releases nothing stale, and takes over when the other is killed', async ({
  t,
}) => {
  await takeOver(t);
  await startPair(t, SHORT);
  const soakEndsAt = await startSoak(t);
  const { leader, follower } = await roles(t);

  await t.control.signal(leader, 'SIGSTOP');
  await t.degrade('b');
  await becomesLeader(t, follower);
  // It wakes with the soak's timer due, and a cache in which the first wave is still Ready.
  await sleep(soakEndsAt - Date.now());
  const firstAnswer = leads(t, leader);
  await t.control.signal(leader, 'SIGCONT');
  expect(await firstAnswer).toBe(false);

  await t.api.delete('Lease', 'wavegate');
  await t.eventually(async () =>
    expect((await t.api.get<Lease>('Lease', 'wavegate')).spec?.holderIdentity).toBeTruthy(),
  );
  expect(await roles(t)).toEqual({ leader: follower, follower: leader });

  await t.control.stop(follower, 'SIGKILL');
  await finishAfterRecovery(t);
});

test('a leader whose watches have gone silent releases nothing', async ({ t, signal }) => {
  const replica = await proxiedReplica({ lab: t.lab, id: t.id, dir: t.dir, signal }, PAIR[0]!);
  await takeOver(t, () => Promise.resolve(replica.proxy.close()));
  await replica.start();
  const soakEndsAt = await startSoak(t);

  replica.proxy.swallowWatches();
  await t.degrade('b');
  await t.expectStays({ a: 'web:v1' }, soakEndsAt + 2000 - Date.now());
  expect(await leads(t, replica.name)).toBe(true);
  await finishAfterRecovery(t);
});

test('with --leader-elect=false one replica runs rollouts and takes no Lease', async ({ t }) => {
  await takeOver(t);
  await t.api.delete('Lease', 'wavegate');
  await t.control.start(PAIR[0]!, { args: ['--leader-elect=false'] });
  await t.apply(t.rollout({ settle: '1s' }), ...pairApplications(t, { image: 'web:v1' }));
  await rolledOut(t, 'web:v1');
  expect(await t.api.find('Lease', 'wavegate')).toBeUndefined();
});
