import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeClient, Selection } from './client.js';
import { hasStatus, KubeError } from './kube-error.js';
import { resourcePath, type KubeObject, type Resource } from './resources.js';
import { parseJson, type Call } from './transport.js';

export interface WatchTimings {
  /**
   * The server is asked to end each watch after this long. Bookmarks are not guaranteed, so on a quiet resource that
   * ending is the only proof that the connection is alive.
   */
  readonly renewSeconds: number;
  /** Silence for this long means that the connection is dead. */
  readonly idleMs: number;
  readonly minBackoffMs: number;
  readonly maxBackoffMs: number;
}

const TIMINGS: WatchTimings = { renewSeconds: 10, idleMs: 15_000, minBackoffMs: 100, maxBackoffMs: 5000 };

export interface WatchOptions<Raw, Item> extends Selection {
  readonly client: KubeClient;
  readonly resource: Resource;
  /** Cuts an object down to what is kept of it. */
  readonly transform: (object: Raw) => Item;
  readonly onUpsert?: (item: Item, previous: Item | undefined) => void;
  /** Gets the last item seen. An object that stops matching the selectors counts as deleted. */
  readonly onDelete?: (item: Item) => void;
  readonly onFreshChange?: (fresh: boolean) => void;
  /** The watch goes on after an error, also one thrown by a callback. */
  readonly onError?: (error: unknown) => void;
  readonly pageSize?: number;
  readonly timings?: Partial<WatchTimings>;
}

type WatchEvent<Raw> =
  | { type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK'; object: Raw }
  | { type: 'ERROR'; object: { code: number; message: string; reason: string } };

const keyOf = ({ namespace = '', name }: { namespace?: string; name: string }) => `${namespace}/${name}`;

/** Lists a resource and follows it until stopped, keeping the transformed objects. */
export class Watch<
  Raw extends { metadata: { name: string; namespace?: string; uid?: string; resourceVersion?: string } } = KubeObject,
  Item = Raw,
> {
  readonly #options: WatchOptions<Raw, Item>;
  readonly #timings: WatchTimings;
  readonly #entries = new Map<string, { item: Item; uid?: string; version?: string }>();
  readonly #stop = new AbortController();
  #running?: Promise<void>;
  #version = '';
  #synced = false;
  #following = false;
  #heardAt = 0;

  constructor(options: WatchOptions<Raw, Item>) {
    this.#options = options;
    this.#timings = { ...TIMINGS, ...options.timings };
  }

  /** Whether the first list is complete. */
  get synced(): boolean {
    return this.#synced;
  }

  /** Whether the items can be acted on. It reads the clock, so it is false at once in a process that was frozen. */
  get fresh(): boolean {
    return this.#following && !this.#silent();
  }

  get(ref: { namespace?: string; name: string }): Item | undefined {
    return this.#entries.get(keyOf(ref))?.item;
  }

  *items(): Generator<Item> {
    for (const { item } of this.#entries.values()) yield item;
  }

  start(): void {
    this.#running ??= this.#run();
  }

  async stop(): Promise<void> {
    this.#stop.abort();
    await this.#running;
  }

  async #run(): Promise<void> {
    const { signal } = this.#stop;
    const { minBackoffMs, maxBackoffMs } = this.#timings;
    let backoff = minBackoffMs;
    while (!signal.aborted) {
      try {
        // A resumed watch never says when it has caught up, so every break is followed by a list.
        await this.#list();
        for (;;) {
          await this.#follow();
          backoff = minBackoffMs;
        }
      } catch (error) {
        if (signal.aborted) break;
        this.#setFollowing(false);
        if (!hasStatus(error, 410)) this.#options.onError?.(error);
      }
      await sleep(backoff * (0.5 + Math.random() / 2), undefined, { signal }).catch(() => {});
      backoff = Math.min(backoff * 2, maxBackoffMs);
    }
    this.#following = false;
  }

  async #list(): Promise<void> {
    const { client, resource, namespace, labelSelector, fieldSelector, pageSize } = this.#options;
    const vanished = new Set(this.#entries.keys());
    const options = {
      namespace,
      labelSelector,
      fieldSelector,
      pageSize,
      signal: this.#stop.signal,
      timeoutMs: this.#timings.idleMs,
    };
    for await (const page of client.pages<Raw>(resource, options)) {
      for (const object of page.items) {
        vanished.delete(keyOf(object.metadata));
        this.#upsert(object);
      }
      this.#version = page.metadata.resourceVersion;
    }
    for (const key of vanished) this.#delete(key);
    this.#synced = true;
    this.#heardAt = performance.now();
  }

  /** Returns when the server ends the watch on time, and throws if it ends in any other way. */
  async #follow(): Promise<void> {
    const { client, resource, namespace, labelSelector, fieldSelector } = this.#options;
    const { renewSeconds, idleMs } = this.#timings;
    const path = resourcePath(resource, { namespace });
    const query = {
      watch: true,
      allowWatchBookmarks: true,
      resourceVersion: this.#version,
      timeoutSeconds: renewSeconds,
      labelSelector,
      fieldSelector,
    };
    const call: Call = { method: 'GET', path, query, signal: this.#stop.signal, timeoutMs: idleMs };
    const broken = (message: string) =>
      new KubeError(0, `the watch of ${resource.plural} ${message}`, 'WatchBroken', `GET ${path}`);
    const heard = () => {
      if (this.#silent()) throw broken('was silent for too long');
      this.#heardAt = performance.now();
    };

    const openedAt = performance.now();
    const response = await client.transport.open(call);
    try {
      heard();
      this.#setFollowing(true);
      let partial = '';
      for await (const chunk of client.transport.chunks(call, response)) {
        heard();
        const lines = chunk.split('\n');
        lines[0] = partial + lines[0];
        partial = lines.pop()!;
        for (const line of lines) {
          const event = parseJson(line) as WatchEvent<Raw> | undefined;
          if (!event) throw broken('sent a line that is not JSON');
          if (event.type === 'ERROR')
            throw new KubeError(event.object.code, event.object.message, event.object.reason, `GET ${path}`);
          if (event.type === 'DELETED') this.#delete(keyOf(event.object.metadata));
          else if (event.type !== 'BOOKMARK') this.#upsert(event.object);
          this.#version = event.object.metadata.resourceVersion ?? this.#version;
        }
      }
      heard();
    } finally {
      if (!response.complete) response.destroy();
    }
    // The server also ends a watch cleanly when it shuts down, or when its reader has fallen behind.
    if (performance.now() - openedAt < renewSeconds * 900) throw broken('ended early');
  }

  #upsert(object: Raw): void {
    const { uid, resourceVersion: version } = object.metadata;
    const key = keyOf(object.metadata);
    const known = this.#entries.get(key);
    if (known && known.uid !== uid) this.#delete(key);
    else if (known && known.version === version) return;
    // One object that cannot be handled must not stop the news of all the others.
    this.#guarded(() => {
      const previous = this.#entries.get(key)?.item;
      const item = this.#options.transform(object);
      this.#entries.set(key, { item, uid, version });
      this.#options.onUpsert?.(item, previous);
    });
  }

  #delete(key: string): void {
    const known = this.#entries.get(key);
    if (!known) return;
    this.#entries.delete(key);
    this.#guarded(() => this.#options.onDelete?.(known.item));
  }

  #setFollowing(following: boolean): void {
    if (following === this.#following) return;
    this.#following = following;
    this.#guarded(() => this.#options.onFreshChange?.(following));
  }

  #silent(): boolean {
    return performance.now() - this.#heardAt >= this.#timings.idleMs;
  }

  #guarded(callback: () => void): void {
    try {
      callback();
    } catch (error) {
      this.#options.onError?.(error);
    }
  }
}
