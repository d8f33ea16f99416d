import { expect, test } from 'vitest';
import { KubeError } from '../../../webhook/kube/client.js';
import { LeaseLock, type Lease, type LeaseLockOptions } from '../../../webhook/kube/lease-lock.js';

const timings = { leaseDurationMs: 15_000, renewDeadlineMs: 10_000, retryPeriodMs: 2000 };

/** Two candidates, a clock, and a stand-in for the API server that keeps one Lease and checks its resourceVersion. */
function election() {
  const world = { time: 0, writeTakes: 0, lease: undefined as Lease | undefined };
  let version = 0;
  const store = (lease: Lease) =>
    (world.lease = { ...lease, metadata: { ...lease.metadata, resourceVersion: String(++version) } });
  const client = {
    find: async () => world.lease,
    patch: async () => world.lease ?? store({ metadata: { name: 'wavegate' }, spec: {} }),
    async replace(_resource: unknown, lease: Lease) {
      if (lease.metadata.resourceVersion !== world.lease?.metadata.resourceVersion)
        throw new KubeError(409, 'conflict');
      world.time += world.writeTakes;
      return store(lease);
    },
  } as LeaseLockOptions['client'];
  const candidate = (identity: string, own = timings) =>
    new LeaseLock({ client, identity, timings: own, lease: { name: 'wavegate' }, now: () => world.time });
  return { world, candidate, a: candidate('a'), b: candidate('b') };
}

const leads = (lock: LeaseLock) => lock.remainingMs > 0;

test('of two candidates that start together, one leads', async () => {
  const { a, b } = election();
  await Promise.all([a.acquireOrRenew(), b.acquireOrRenew()]);
  expect([a, b].filter(leads)).toHaveLength(1);
});

test('a leader stops at the renew deadline, counted from before its write, with no call needed', async () => {
  const { world, a } = election();
  world.writeTakes = 4000;
  await a.acquireOrRenew();
  world.time = 9999;
  expect(leads(a)).toBe(true);
  world.time = 10_000;
  expect(leads(a)).toBe(false);
});

test('a follower waits a whole lease duration from the last change that it saw, whatever the times in the Lease', async () => {
  const { world, a, b } = election();
  await a.acquireOrRenew();
  world.lease!.spec!.renewTime = '1999-01-01T00:00:00.000000Z';
  world.time = 100_000;
  await b.acquireOrRenew();
  world.time = 114_500;
  expect(await b.acquireOrRenew()).toBe(500);
  expect(leads(b)).toBe(false);
  world.time = 115_000;
  await b.acquireOrRenew();
  expect(leads(b)).toBe(true);
  expect(world.lease?.spec).toMatchObject({ holderIdentity: 'b', leaseTransitions: 1 });
});

test("a follower with a shorter lease duration honours the leader's", async () => {
  const { world, a, candidate } = election();
  const hasty = candidate('hasty', { leaseDurationMs: 3000, renewDeadlineMs: 2000, retryPeriodMs: 500 });
  await a.acquireOrRenew();
  await hasty.acquireOrRenew();
  world.time = 9000;
  await hasty.acquireOrRenew();
  expect(leads(hasty)).toBe(false);
});

test('a released Lease is taken at once, and only its holder can release it', async () => {
  const { world, a, b } = election();
  await a.acquireOrRenew();
  await b.release();
  expect(world.lease?.spec?.holderIdentity).toBe('a');
  await a.release();
  await b.acquireOrRenew();
  expect([leads(a), leads(b)]).toEqual([false, true]);
});

test('deleting the Lease does not make a second leader', async () => {
  const { world, a, b } = election();
  await a.acquireOrRenew();
  await b.acquireOrRenew();
  world.time = 20_000;
  await a.acquireOrRenew();
  world.lease = undefined;
  await b.acquireOrRenew();
  expect([leads(a), leads(b)]).toEqual([true, false]);
  world.time = 35_000;
  await b.acquireOrRenew();
  expect([leads(a), leads(b)]).toEqual([false, true]);
});

test('a leader that finds another holder stops at once', async () => {
  const { world, a } = election();
  await a.acquireOrRenew();
  world.lease = { ...world.lease!, spec: { ...world.lease!.spec, holderIdentity: 'other' } };
  await a.acquireOrRenew();
  expect(leads(a)).toBe(false);
});
