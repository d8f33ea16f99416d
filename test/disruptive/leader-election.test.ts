import type { Lease } from '../../webhook/kube/lease-lock.js';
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

test('on SIGTERM the leader hands over, and goes on answering until its shutdown delay ends', async ({ t }) => {
  await takeOver(t);
  await startPair(t, [...LONG, '--shutdown-delay=1m']);
  const { leader, follower } = await roles(t);

  await t.control.signal(leader, 'SIGTERM');
  await becomesLeader(t, follower);
  expect(await leads(t, leader)).toBe(false);

  await t.control.signal(follower, 'SIGTERM');
  await t.eventually(async () => expect((await t.api.get<Lease>('Lease', 'wavegate')).spec?.holderIdentity).toBe(''));
  await t.apply(t.application('a', { wave: 1, image: 'v1' }));
  await expect(t.apply(t.application('a', { wave: 1, image: 'v2' }))).resolves.toBeUndefined();
  await t.control.stop('wavegate', 'SIGKILL');
});

test('a frozen leader is replaced and wakes as a follower, and takes over again when the other is killed', async ({
  t,
}) => {
  await takeOver(t);
  await startPair(t, SHORT);
  const { leader, follower } = await roles(t);

  await t.control.signal(leader, 'SIGSTOP');
  await becomesLeader(t, follower);
  const firstAnswer = leads(t, leader);
  await t.control.signal(leader, 'SIGCONT');
  expect(await firstAnswer).toBe(false);

  await t.api.delete('Lease', 'wavegate');
  await t.eventually(async () =>
    expect((await t.api.get<Lease>('Lease', 'wavegate')).spec?.holderIdentity).toBeTruthy(),
  );
  expect(await roles(t)).toEqual({ leader: follower, follower: leader });

  await t.control.stop(follower, 'SIGKILL');
  await becomesLeader(t, leader);
});
