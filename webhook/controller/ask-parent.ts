import { setTimeout as sleep } from 'node:timers/promises';
import type { Application, ManagedResource } from '../argo/application.js';
import {
  awaitedChildren,
  basisOf,
  childrenOf,
  failedChildren,
  isChild,
  isOutOfSync,
  keyText,
  presentResults,
  type ObjectKey,
} from '../argo/owners.js';
import { timeOf } from '../argo/syncs.js';
import { project } from '../rollout/member.js';
import { wantsNewerRetry } from '../rollout/ready.js';
import { readUntil, type Asking, type Reply } from './asking.js';
import { refreshParent } from './refresh-parent.js';
import { isDue, isKeptFromSync, mayResync, resync } from './resync.js';

const LONGEST_RETRY_MS = 60_000;
/** A child with no health check also shows as awaited, for the pause between two sync waves. */
const STUCK_AFTER_MS = 3000;

const appliedIn = (results: readonly ManagedResource[]) =>
  results.filter((each) => each.status === 'Synced').map(keyText);

/** A member's failing sync gives way to a newer commit only when that is released, which waits for this answer. */
function retriesUntilItsTurn(parent: Application): boolean {
  const member = project(parent);
  return !!member.rollout && wantsNewerRetry(member);
}

class ParentQuestion {
  /** The children seen to be applied at one basis. Self-heal can replace the results that show it. */
  #applied = { basis: '', children: new Set<string>() };

  constructor(
    private readonly asking: Asking,
    private readonly key: ObjectKey,
  ) {}

  async answer(): Promise<Reply> {
    for (let pause = 500; ; pause = Math.min(pause * 2, LONGEST_RETRY_MS)) {
      const { parent, sentAt } = await refreshParent(this.asking, this.key);
      const outcome = await this.#follow(parent, sentAt);
      this.asking.waitFor(this.key, typeof outcome === 'string' ? outcome : undefined);
      if (typeof outcome !== 'string') return outcome;
      await sleep(pause, undefined, { signal: this.asking.signal });
    }
  }

  #until(test: (parent: Application) => boolean, first?: Application): Promise<Application> {
    return readUntil(this.asking, this.key, test, first);
  }

  /**
   * The parent calls a child Synced although its change to it is held, so its diff does not show the hold record. Either
   * the change has been reverted, or the diff does not show that either. Only applying the child tells which.
   */
  readonly #isOverlooked = (child: ManagedResource): boolean =>
    child.status === 'Synced' && this.asking.holdsFromParent(child) && !this.#applied.children.has(keyText(child));

  /** The children that may differ from the parent's source, and are not among the results of a sync. */
  #unapplied(parent: Application, results: readonly ManagedResource[]): ManagedResource[] {
    const basis = basisOf(parent);
    if (basis !== this.#applied.basis) this.#applied = { basis, children: new Set() };
    for (const child of appliedIn(presentResults(parent))) this.#applied.children.add(child);
    const applied = new Set(appliedIn(results));
    return (parent.status?.resources ?? []).filter(
      (each) =>
        isChild(each) &&
        (isOutOfSync(each) || this.#isOverlooked(each)) &&
        !each.requiresPruning &&
        !applied.has(keyText(each)),
    );
  }

  #progress(parent: Application): string {
    const { startedAt, message } = parent.status?.operationState ?? {};
    const member = project(parent);
    return [
      startedAt,
      message,
      this.#unapplied(parent, []).length,
      member.autoSync,
      this.asking.inClosedWindow(member),
    ].join();
  }

  /** Its sync waits for a child that is held, or has failed on one. It gets no further until that is released. */
  #isHeldUp(parent: Application): boolean {
    return [...awaitedChildren(parent), ...failedChildren(parent)].some((child) => this.asking.holds(child));
  }

  /** Waits until the parent has applied its children, or its sync has ended or cannot be waited for. */
  #seeSyncOut(first: Application): Promise<Application> {
    const { now, deploying } = this.asking;
    let awaiting = { children: '', since: 0 };
    // Waiting for the sync to end would deadlock if it is itself waiting for a child that is held.
    // A child that is another rollout's can take as long, and only a first deployment needs all the children to exist.
    const mayLast = (child: ManagedResource) => this.asking.holds(child) || !(deploying || this.asking.concerns(child));
    const isStuck = (parent: Application) => {
      const awaited = awaitedChildren(parent);
      const children = awaited.map(keyText).join();
      if (children !== awaiting.children) awaiting = { children, since: now() };
      if (failedChildren(parent).some((child) => this.asking.holds(child))) return true;
      return awaited.some(mayLast) && now() >= awaiting.since + STUCK_AFTER_MS;
    };
    const isApplied = (parent: Application) => this.#unapplied(parent, presentResults(parent)).length === 0;
    this.asking.waitFor(this.key, 'has not applied all its children');
    return this.#until(
      (each) => isApplied(each) || !each.operation || isStuck(each) || retriesUntilItsTurn(each),
      first,
    );
  }

  /** What the parent has to say once its sync has been seen out. Text is a reason to ask again. */
  async #follow(first: Application, sentAt: number): Promise<Reply | string> {
    const { asking } = this;
    const parent = await this.#seeSyncOut(first);
    const member = project(parent);
    const { error, revisions, lastSync } = member;
    if (revisions.length === 0) return error ? `reports a ${error}` : 'has not been compared with its source';
    const pending = this.#unapplied(parent, presentResults(parent));
    if (pending.length === 0) return this.#reply(parent, []);
    if (retriesUntilItsTurn(parent)) return this.#reply(parent, this.#unapplied(parent, []));
    const heldUp = this.#isHeldUp(parent);
    if (parent.operation) {
      // A sync of an older commit must be given what it wrote, if it cannot end otherwise.
      const written = parent.status?.operationState?.syncResult?.resources ?? [];
      return this.#reply(parent, heldUp ? this.#unapplied(parent, written) : pending);
    }

    const failure = lastSync?.failed && !heldUp && 'failed to sync, so it may not have written every child';
    // Auto-sync passes over a parent whose last sync was still running when it was refreshed.
    if (timeOf(parent.status?.operationState?.finishedAt) + 1000 > sentAt)
      return failure || 'has only just finished a sync';
    if (heldUp || isKeptFromSync(asking, parent)) return this.#reply(parent, pending);
    const doubted = pending.filter(isDue(member) ? (child) => asking.holdsFromParent(child) : this.#isOverlooked);
    if (doubted.length > 0 && mayResync(asking, parent)) {
      const syncing = await resync(asking, parent, doubted);
      return syncing ? this.#follow(syncing, sentAt) : 'has not applied all its children';
    }
    // Argo CD has looked and will not sync. A held child keeps its parent OutOfSync, which is then no news.
    const isNews = (child: ManagedResource) =>
      child.kind === 'ApplicationSet' || this.#isOverlooked(child) || !asking.holds(child);
    return failure || this.#reply(parent, pending.filter(isNews));
  }

  #reply(parent: Application, deferred: readonly ManagedResource[]): Reply {
    const { tracks, revisions } = project(parent);
    const reply = {
      tracks: tracks.map((track, index) => ({ track, revision: revisions[index] })),
      children: childrenOf(parent),
      basis: basisOf(parent),
      readAt: this.asking.now(),
    };
    if (deferred.length === 0) return reply;
    const progress = this.#progress(parent);
    return {
      ...reply,
      deferred: new Set(deferred.map(keyText)),
      unfinished: awaitedChildren(parent).some((child) => this.asking.concerns(child)),
      moved: () => this.#until((each) => this.#progress(each) !== progress),
    };
  }
}

/** Refreshes a parent Application, and waits until it has applied all the children that it can. */
export function askParent(asking: Asking, key: ObjectKey): Promise<Reply> {
  return new ParentQuestion(asking, key).answer();
}
