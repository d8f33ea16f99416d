import type { Logger } from 'pino';
import type { KubeClient } from './client.js';
import { LeaseLock, type Lease, type LeaseLockOptions, type LeaseTimings } from './lease-lock.js';
import { watchOne } from './own-object.js';
import { ReconcileLoop } from './reconcile-loop.js';
import { LEASES } from './resources.js';

/** client-go's margin between the retry period and the renew deadline. */
const JITTER_FACTOR = 1.2;
const RELEASE_TIMEOUT_MS = 2000;

export interface Leadership {
  /** Reads the clock, so ask right before acting. */
  isLeader(): boolean;
  onChange(listener: () => void): void;
}

export function checkLeaseTimings(timings: LeaseTimings): LeaseTimings {
  if (timings.leaseDurationMs <= timings.renewDeadlineMs) {
    throw new Error(
      '--leader-elect-lease-duration must be longer than --leader-elect-renew-deadline, or two replicas could lead at once',
    );
  }
  if (timings.renewDeadlineMs <= timings.retryPeriodMs * JITTER_FACTOR) {
    throw new Error(
      `--leader-elect-renew-deadline must be longer than ${JITTER_FACTOR} times --leader-elect-retry-period`,
    );
  }
  return timings;
}

export interface LeaderElectionOptions extends LeaseLockOptions {
  readonly client: KubeClient;
  readonly log: Logger;
}

/** Campaigns until stopped. A replica that loses the Lease stays on as a follower, since it still answers admission. */
export class LeaderElection implements Leadership {
  readonly #lock: LeaseLock;
  readonly #loop: ReconcileLoop;
  readonly #watch;
  readonly #listeners: (() => void)[] = [];
  #announced = false;

  constructor(private readonly options: LeaderElectionOptions) {
    this.#lock = new LeaseLock(options);
    this.#loop = new ReconcileLoop(
      () => this.#step(),
      (err) => options.log.error({ err }, 'leader election failed'),
    );
    // The watch lets a follower see a hand-over at once. Without it, the loop still looks every retry period.
    this.#watch = watchOne<Lease>(options, LEASES, options.lease, (lease) => {
      if (lease?.spec?.holderIdentity !== options.identity) this.#loop.wake();
    });
  }

  isLeader(): boolean {
    return this.#lock.remainingMs > 0;
  }

  onChange(listener: () => void): void {
    this.#listeners.push(listener);
  }

  start(): void {
    this.#watch.start();
    this.#loop.wake();
  }

  /** Hands the Lease over. Whatever acts as the leader must have stopped first. */
  async stop(): Promise<void> {
    await Promise.all([this.#loop.stop(), this.#watch.stop()]);
    try {
      await this.#lock.release(AbortSignal.timeout(RELEASE_TIMEOUT_MS));
    } catch (err) {
      this.options.log.warn({ err }, 'could not hand the Lease over, so it will expire');
    }
    this.#announce();
  }

  async #step(): Promise<number> {
    const { timings, log, lease } = this.options;
    this.#announce();
    // Half the deadline leaves time for a second try on a new connection.
    const signal = AbortSignal.timeout(Math.ceil(this.#beforeDeadline(timings.renewDeadlineMs / 2)));
    const delay = await this.#lock.acquireOrRenew(signal).catch((err: unknown) => {
      log.warn({ err, lease: lease.name }, 'could not read or renew the Lease');
      return timings.retryPeriodMs;
    });
    this.#announce();
    return this.#beforeDeadline(delay);
  }

  /** Shortens a wait, so that listeners hear of the deadline as it passes. */
  #beforeDeadline(milliseconds: number): number {
    const remaining = this.#lock.remainingMs;
    return remaining > 0 ? Math.min(milliseconds, remaining) : milliseconds;
  }

  #announce(): void {
    const leading = this.isLeader();
    if (leading === this.#announced) return;
    this.#announced = leading;
    const { log, lease, identity } = this.options;
    log.info({ lease: lease.name, identity }, leading ? 'started leading' : 'stopped leading');
    for (const listener of this.#listeners) listener();
  }
}
