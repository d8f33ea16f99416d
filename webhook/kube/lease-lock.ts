import { hasStatus, type KubeClient, type ObjectRef } from './client.js';
import { getOrCreate } from './own-object.js';
import { LEASES, type KubeObject } from './resources.js';

export interface LeaseTimings {
  readonly leaseDurationMs: number;
  readonly renewDeadlineMs: number;
  readonly retryPeriodMs: number;
}

interface LeaseSpec {
  holderIdentity?: string;
  leaseDurationSeconds?: number;
  acquireTime?: string;
  renewTime?: string;
  leaseTransitions?: number;
}

export interface Lease extends KubeObject {
  spec?: LeaseSpec;
}

export interface LeaseLockOptions {
  readonly client: Pick<KubeClient, 'find' | 'patch' | 'replace'>;
  readonly lease: ObjectRef;
  readonly identity: string;
  readonly timings: LeaseTimings;
  /** Monotonic milliseconds. */
  readonly now: () => number;
}

/**
 * One candidate's view of a Lease, by client-go's rules. The times written in the Lease come from other machines' clocks,
 * so they only show that it changed: it expires once it has stayed the same for its duration on the local clock.
 */
export class LeaseLock {
  #seen?: { spec: LeaseSpec; at: number };
  #actUntil = -Infinity;

  constructor(private readonly options: LeaseLockOptions) {}

  /** How much longer this candidate may act. It is zero or less if it does not lead. */
  get remainingMs(): number {
    return this.#actUntil - this.options.now();
  }

  /** Takes or renews the Lease if it can, and returns the milliseconds until the next try. */
  async acquireOrRenew(signal?: AbortSignal): Promise<number> {
    const { client, identity, timings, now } = this.options;
    const lease = await getOrCreate<Lease>(client, LEASES, this.options.lease, { signal });
    const { spec, at } = this.#observe(lease);
    const mine = spec.holderIdentity === identity;
    if (spec.holderIdentity && !mine) {
      this.#actUntil = -Infinity;
      const expiresIn = at + (spec.leaseDurationSeconds ?? 0) * 1000 - now();
      if (expiresIn > 0) return Math.min(expiresIn, timings.retryPeriodMs);
    }

    // Followers count from some moment after the write was sent, so the leader counts from before it.
    const sentAt = now();
    const time = microTime();
    const claim: LeaseSpec = {
      holderIdentity: identity,
      leaseDurationSeconds: Math.ceil(timings.leaseDurationMs / 1000),
      acquireTime: mine ? spec.acquireTime : time,
      renewTime: time,
      leaseTransitions: mine ? spec.leaseTransitions : (spec.leaseTransitions ?? -1) + 1,
    };
    try {
      this.#observe(await client.replace(LEASES, { ...lease, spec: claim }, { signal }));
    } catch (error) {
      if (hasStatus(error, 409)) return 0;
      throw error;
    }
    this.#actUntil = sentAt + timings.renewDeadlineMs;
    return timings.retryPeriodMs;
  }

  /** Gives the Lease up, so that a follower need not wait for it to expire. */
  async release(signal?: AbortSignal): Promise<void> {
    const { client, identity } = this.options;
    this.#actUntil = -Infinity;
    const lease = await client.find<Lease>(LEASES, this.options.lease, { signal });
    if (lease?.spec?.holderIdentity !== identity) return;
    const spec = { ...lease.spec, holderIdentity: '', leaseDurationSeconds: 1, renewTime: microTime() };
    await client.replace(LEASES, { ...lease, spec }, { signal });
  }

  #observe({ spec = {} }: Lease) {
    // A Lease that was deleted comes back blank, while its last holder may still be acting.
    const blank = !spec.holderIdentity && !spec.renewTime;
    if (!this.#seen || (!blank && JSON.stringify(spec) !== JSON.stringify(this.#seen.spec))) {
      this.#seen = { spec, at: this.options.now() };
    } else if (blank && this.#seen.spec.renewTime) {
      // Its last renewal may have gone unseen, so the wait starts again, once.
      this.#seen = { spec: { ...this.#seen.spec, renewTime: undefined }, at: this.options.now() };
    }
    return this.#seen;
  }
}

/** The API server insists on six decimals. */
const microTime = () => new Date().toISOString().replace('Z', '000Z');
