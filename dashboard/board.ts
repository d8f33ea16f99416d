import { ROLLOUT_LABEL } from '../api/names.js';
import type { RolloutObject } from '../api/rollout-status.js';
import { describeFailure } from '../operator/failures.js';
import { keyOf, type Ref } from '../operator/rollouts.js';
import { sight, type Sighting } from '../operator/sighting.js';
import type { Application } from '../webhook/argo/application.js';
import type { KubeClient } from '../webhook/kube/client.js';
import { APPLICATIONS, EVENTS, WAVE_ROLLOUTS, type ObjectMeta } from '../webhook/kube/resources.js';
import { Watch } from '../webhook/kube/watch.js';
import type { EventRow, Update } from './protocol.js';
import { RolloutFeed } from './rollout-feed.js';

/** Changes that come within this time are sent together. */
const GATHER_MS = 100;
/** Lets a page tell a quiet cluster from a dead connection. */
const HEARTBEAT_MS = 2000;

interface KubeEvent {
  readonly metadata: ObjectMeta;
  readonly involvedObject: Ref;
  readonly type?: string;
  readonly reason?: string;
  readonly message?: string;
  readonly lastTimestamp?: string | null;
}

interface RolloutEvent {
  readonly ref: Ref;
  readonly row: EventRow;
}

function slimEvent({
  metadata,
  involvedObject,
  type,
  reason = '',
  message = '',
  lastTimestamp,
}: KubeEvent): RolloutEvent {
  const at = lastTimestamp ?? metadata.creationTimestamp ?? '';
  return { ref: involvedObject, row: { id: metadata.name, at, warning: type === 'Warning', reason, message } };
}

/** Follows the rollouts of a namespace, or of all, with their members and Events, and tells the pages what changes. */
export class Board {
  readonly #rollouts: Watch<RolloutObject>;
  readonly #members: Watch<Application, Sighting>;
  readonly #events: Watch<KubeEvent, RolloutEvent>;
  readonly #feeds = new Map<string, RolloutFeed>();
  readonly #touched = new Set<RolloutFeed>();
  readonly #pages = new Set<(update: Update) => void>();
  #error?: unknown;
  #eventsProblem?: string;
  #starting?: { resolve: () => void; reject: (error: unknown) => void };
  #gathering?: NodeJS.Timeout;
  #heartbeat?: NodeJS.Timeout;

  constructor(client: KubeClient, namespace: string | undefined) {
    const essential = {
      client,
      namespace,
      onFreshChange: () => {
        if (this.#isFresh) this.#starting?.resolve();
        this.#sendSoon();
      },
      onError: (error: unknown) => {
        this.#error = error;
        this.#starting?.reject(error);
      },
    };
    this.#rollouts = new Watch<RolloutObject>({
      ...essential,
      resource: WAVE_ROLLOUTS,
      transform: (rollout) => rollout,
      onUpsert: (rollout) => (this.#touch(rollout.metadata).rollout = rollout),
      onDelete: ({ metadata }) => (this.#touch(metadata).rollout = undefined),
    });

    const peersOf = ({ member }: Sighting) =>
      this.#touch({ namespace: member.namespace, name: member.rollout }).members;
    this.#members = new Watch<Application, Sighting>({
      ...essential,
      resource: APPLICATIONS,
      labelSelector: ROLLOUT_LABEL,
      transform: sight,
      onUpsert: (sighting, previous) => {
        const { name, rollout, deleting } = sighting.member;
        if (previous && (deleting || previous.member.rollout !== rollout)) peersOf(previous).delete(name);
        if (!deleting) peersOf(sighting).set(name, sighting);
      },
      onDelete: (sighting) => peersOf(sighting).delete(sighting.member.name),
    });

    this.#events = new Watch<KubeEvent, RolloutEvent>({
      client,
      namespace,
      resource: EVENTS,
      fieldSelector: `involvedObject.kind=${WAVE_ROLLOUTS.kind}`,
      transform: slimEvent,
      onUpsert: ({ ref, row }) => this.#touch(ref).events.set(row.id, row),
      onDelete: ({ ref, row }) => this.#touch(ref).events.delete(row.id),
      onFreshChange: (fresh) => fresh && (this.#eventsProblem = undefined),
      onError: (error) => (this.#eventsProblem = describeFailure(error)),
    });
  }

  /** Returns once the rollouts and their members have been read, and throws if they cannot be. Events can be done without. */
  async start(): Promise<void> {
    await new Promise<void>((resolve, reject) => {
      this.#starting = { resolve, reject };
      for (const watch of [this.#rollouts, this.#members, this.#events]) watch.start();
    });
    this.#send();
    this.#heartbeat = setInterval(() => this.#send(), HEARTBEAT_MS);
  }

  async stop(): Promise<void> {
    await Promise.all([this.#rollouts.stop(), this.#members.stop(), this.#events.stop()]);
    clearInterval(this.#heartbeat);
    clearTimeout(this.#gathering);
  }

  /** What a page starts from. */
  everything(): Update {
    return { ...this.#problems(), rollouts: [...this.#feeds.values()].map((feed) => feed.everything()) };
  }

  /** Returns the way to unsubscribe. */
  subscribe(page: (update: Update) => void): () => void {
    this.#pages.add(page);
    return () => void this.#pages.delete(page);
  }

  get #isFresh(): boolean {
    return this.#rollouts.fresh && this.#members.fresh;
  }

  #problems(): Pick<Update, 'problem' | 'eventsProblem'> {
    if (this.#isFresh) this.#error = undefined;
    const cause = this.#error === undefined ? '' : `: ${describeFailure(this.#error)}`;
    return {
      problem: this.#isFresh ? undefined : `The connection to the API server is lost${cause}. Trying again.`,
      eventsProblem: this.#eventsProblem,
    };
  }

  #touch({ namespace, name }: Ref): RolloutFeed {
    const ref = { namespace, name };
    const feed = this.#feeds.get(keyOf(ref)) ?? new RolloutFeed(ref);
    this.#feeds.set(keyOf(ref), feed);
    this.#touched.add(feed);
    this.#sendSoon();
    return feed;
  }

  #sendSoon(): void {
    // Before the first lists are in, there is no page to send to.
    if (this.#heartbeat) this.#gathering ??= setTimeout(() => this.#send(), GATHER_MS);
  }

  #send(): void {
    clearTimeout(this.#gathering);
    this.#gathering = undefined;
    const update = { ...this.#problems(), rollouts: [...this.#touched].flatMap((feed) => feed.advance() ?? []) };
    for (const feed of this.#touched) if (feed.isEmpty) this.#feeds.delete(keyOf(feed.ref));
    this.#touched.clear();
    for (const page of this.#pages) page(update);
  }
}
