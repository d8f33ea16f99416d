import { setTimeout as sleep } from 'node:timers/promises';
import { startResync } from '../admission/operation.js';
import type { Application, ManagedResource } from '../argo/application.js';
import {
  awaitedChildren,
  basisOf,
  childrenOf,
  isChild,
  isOutOfSync,
  keyText,
  presentResults,
  type ObjectKey,
} from '../argo/owners.js';
import { bringsNoCommit, lastSyncOf, timeOf } from '../argo/syncs.js';
import { hasStatus } from '../kube/client.js';
import { APPLICATIONS } from '../kube/resources.js';
import { project } from '../rollout/member.js';
import { isAhead, wantsNewerRetry } from '../rollout/ready.js';
import { readUntil, type Asking, type Reply } from './asking.js';
import { refreshParent } from './refresh-parent.js';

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
      if (typeof outcome !== 'string') return outcome;
      this.asking.waitFor(this.key, outcome);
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
    return [startedAt, message, this.#unapplied(parent, []).length, this.asking.inClosedWindow(project(parent))].join();
  }

  /** Whether auto-sync has something new to apply to the parent, and the gate or a sync window keeps it from that. */
  #isKeptFromSync(parent: Application): boolean {
    const member = project(parent);
    if (!member.autoSync) return false;
    if (member.rollout && !bringsNoCommit(parent, member.revisions)) return true;
    return this.asking.inClosedWindow(member) && (isAhead(member) || !member.lastSync?.ofLiveSpec);
  }

  /** Starts the sync that auto-sync would have if it had seen the hold record. Gives nothing if that did not land. */
  async #resync(parent: Application, children: readonly ManagedResource[]): Promise<Application | undefined> {
    const { client, signal } = this.asking;
    const member = project(parent);
    // Auto-sync takes any sync to a revision for the whole of it, and would leave the rest undone.
    const whole = isAhead(member) && member.sync === 'OutOfSync' && member.syncable;
    const patch = {
      metadata: { resourceVersion: member.resourceVersion },
      operation: startResync(parent, whole ? undefined : children).operation,
      status: { operationState: null },
    };
    try {
      const syncing = await client.patch<Application>(APPLICATIONS, this.key, patch, { signal });
      return syncing.operation && syncing;
    } catch (error) {
      if (!hasStatus(error, 409)) throw error;
      return undefined;
    }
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
    const parent = await this.#seeSyncOut(first);
    const member = project(parent);
    const { error, revisions, tracks } = member;
    if (revisions.length === 0) return error ? `reports a ${error}` : 'has not been compared with its source';
    const reply = {
      tracks: tracks.map((track, index) => ({ track, revision: revisions[index] })),
      children: childrenOf(parent),
      basis: basisOf(parent),
      readAt: this.asking.now(),
    };
    let pending = this.#unapplied(parent, presentResults(parent));
    if (pending.length === 0) return reply;
    if (retriesUntilItsTurn(parent)) pending = this.#unapplied(parent, []);
    else if (parent.operation)
      pending = this.#unapplied(parent, parent.status?.operationState?.syncResult?.resources ?? []);
    // Auto-sync passes over a parent whose last sync was still running when it was refreshed.
    else if (timeOf(parent.status?.operationState?.finishedAt) + 1000 > sentAt) return 'has only just finished a sync';
    else if (!this.#isKeptFromSync(parent)) {
      const [last, overlooked] = [lastSyncOf(parent), pending.filter(this.#isOverlooked)];
      // A sync of a few children would wipe the record of a whole one's failure.
      const mayResync = member.autoSync && !this.asking.inClosedWindow(member) && (!last?.failed || last.partial);
      if (overlooked.length > 0 && mayResync) {
        const syncing = await this.#resync(parent, overlooked);
        return syncing ? this.#follow(syncing, sentAt) : 'has not applied all its children';
      }
      if (last?.failed) return 'failed to sync, so it may not have written every child';
      // Argo CD has looked and will not sync. A held child keeps its parent OutOfSync, which is then no news.
      const isNews = (child: ManagedResource) =>
        child.kind === 'ApplicationSet' || this.#isOverlooked(child) || !this.asking.holds(child);
      pending = pending.filter(isNews);
    }
    const progress = this.#progress(parent);
    const unfinished = pending.length > 0 && awaitedChildren(parent).some((child) => this.asking.concerns(child));
    return {
      ...reply,
      deferred: new Set(pending.map(keyText)),
      unfinished,
      moved: pending.length > 0 ? () => this.#until((each) => this.#progress(each) !== progress) : undefined,
    };
  }
}

/** Refreshes a parent Application, and waits until it has applied all the children that it can. */
export function askParent(asking: Asking, key: ObjectKey): Promise<Reply> {
  return new ParentQuestion(asking, key).answer();
}
