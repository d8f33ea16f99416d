import { setTimeout as sleep } from 'node:timers/promises';
import { REFRESH_ANNOTATION, type Application, type ManagedResource } from '../argo/application.js';
import {
  awaitedChildren,
  childrenOf,
  isChild,
  isOutOfSync,
  keyText,
  presentResults,
  type ObjectKey,
} from '../argo/owners.js';
import { timeOf } from '../argo/syncs.js';
import { project } from '../rollout/member.js';
import { isAhead, wantsNewerRetry } from '../rollout/ready.js';
import { readUntil, type Asking, type Reply } from './asking.js';
import { annotateApplication } from './member-writes.js';

const FIRST_PATIENCE_MS = 2000;
const LONGEST_RETRY_MS = 60_000;
/** A child with no health check also shows as awaited, for the pause between two sync waves. */
const STUCK_AFTER_MS = 3000;

/**
 * Tells, of successive readings of a parent, whether Argo CD has compared it anew since the first. Other rollouts ask
 * the same parent, so the annotation may be back before its going is seen. The first comparison to end may then have
 * begun too early, but not the second. Argo CD's clock is not compared with this one.
 */
function refreshEnded(): (parent: Application) => boolean {
  const times = new Set<string | undefined>();
  return ({ metadata, status }) =>
    metadata.annotations?.[REFRESH_ANNOTATION] === undefined || times.add(status?.reconciledAt).size > 2;
}

/** The children that differ from the parent's source and are not among those that it has applied. */
function unappliedChildren({ status }: Application, results: readonly ManagedResource[]): ManagedResource[] {
  const applied = new Set(results.filter((each) => each.status === 'Synced').map(keyText));
  return (status?.resources ?? []).filter(
    (each) => isChild(each) && isOutOfSync(each) && !each.requiresPruning && !applied.has(keyText(each)),
  );
}

/** A member's failing sync gives way to a newer commit only when that is released, which waits for this answer. */
function retriesUntilItsTurn(parent: Application): boolean {
  const member = project(parent);
  return !!member.rollout && wantsNewerRetry(member);
}

function progress(parent: Application): string {
  const { startedAt, message } = parent.status?.operationState ?? {};
  return `${startedAt} ${message} ${unappliedChildren(parent, []).length}`;
}

class ParentQuestion {
  constructor(
    private readonly asking: Asking,
    private readonly key: ObjectKey,
  ) {}

  async answer(): Promise<Reply> {
    for (let pause = 500; ; pause = Math.min(pause * 2, LONGEST_RETRY_MS)) {
      const { parent, sentAt } = await this.#refresh();
      const outcome = await this.#follow(parent, sentAt);
      if (typeof outcome !== 'string') return outcome;
      this.asking.waitFor(this.key, outcome);
      await sleep(pause, undefined, { signal: this.asking.signal });
    }
  }

  #until(test: (parent: Application) => boolean, first?: Application): Promise<Application> {
    return readUntil(this.asking, this.key, test, first);
  }

  async #refresh(): Promise<{ parent: Application; sentAt: number }> {
    const { client, signal, now } = this.asking;
    this.asking.waitFor(this.key, 'has not been refreshed by Argo CD');
    // A refresh that is already pending may have begun too early to count.
    await this.#seeRefreshOut();
    const sentAt = now();
    const asked = await annotateApplication(client, this.key, { [REFRESH_ANNOTATION]: 'normal' }, signal);
    return { parent: await this.#seeRefreshOut(asked), sentAt };
  }

  /**
   * Argo CD overlooks a write that comes just after one of its own, because it puts its own version back into its
   * cache. So the request is repeated, with a new value each time: any but `hard` asks for a normal refresh.
   */
  async #seeRefreshOut(first?: Application): Promise<Application> {
    const { client, signal, now } = this.asking;
    const ended = refreshEnded();
    for (let [parent, patience] = [first, FIRST_PATIENCE_MS]; ; patience = Math.min(patience * 2, LONGEST_RETRY_MS)) {
      const until = now() + patience;
      parent = await this.#until((each) => ended(each) || now() >= until, parent);
      if (ended(parent)) return parent;
      const { annotations, resourceVersion } = parent.metadata;
      if (annotations?.[REFRESH_ANNOTATION] !== 'hard')
        parent = await annotateApplication(
          client,
          this.key,
          { [REFRESH_ANNOTATION]: `normal-${resourceVersion}` },
          signal,
        );
    }
  }

  /** Follows the parent's sync until it has applied its children. Text is a reason to ask again. */
  async #follow(refreshed: Application, sentAt: number): Promise<Reply | string> {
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
    const pendingIn = (parent: Application) => unappliedChildren(parent, presentResults(parent));
    this.asking.waitFor(this.key, 'has not applied all its children');
    const parent = await this.#until(
      (each) => pendingIn(each).length === 0 || !each.operation || isStuck(each) || retriesUntilItsTurn(each),
      refreshed,
    );

    const member = project(parent);
    const { error, revisions, tracks, lastSync } = member;
    if (revisions.length === 0) return error ? `reports a ${error}` : 'has not been compared with its source';
    const reply = {
      tracks: tracks.map((track, index) => ({ track, revision: revisions[index] })),
      children: childrenOf(parent),
      readAt: now(),
    };
    let pending = pendingIn(parent);
    if (pending.length === 0) return reply;
    if (retriesUntilItsTurn(parent)) pending = unappliedChildren(parent, []);
    else if (parent.operation)
      pending = unappliedChildren(parent, parent.status?.operationState?.syncResult?.resources ?? []);
    // Auto-sync passes over a parent whose last sync was still running when it was refreshed.
    else if (timeOf(parent.status?.operationState?.finishedAt) + 1000 > sentAt) return 'has only just finished a sync';
    else if (!(member.rollout && member.autoSync && isAhead(member))) {
      if (lastSync?.failed) return 'failed to sync, so it may not have written every child';
      // Argo CD has looked and will not sync. A held child keeps its parent OutOfSync, which is then no news.
      pending = pending.filter((child) => child.kind === 'ApplicationSet' || !this.asking.holds(child));
    }
    const moved = () => this.#until((each) => progress(each) !== progress(parent));
    const unfinished = pending.length > 0 && awaitedChildren(parent).some((child) => this.asking.concerns(child));
    return {
      ...reply,
      deferred: new Set(pending.map(keyText)),
      unfinished,
      moved: pending.length > 0 ? moved : undefined,
    };
  }
}

/** Refreshes a parent Application, and waits until it has applied all the children that it can. */
export function askParent(asking: Asking, key: ObjectKey): Promise<Reply> {
  return new ParentQuestion(asking, key).answer();
}
