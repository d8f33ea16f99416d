import { setTimeout as sleep } from 'node:timers/promises';
import type { ManagedResource } from '../argo/application.js';
import type { ObjectKey } from '../argo/owners.js';
import type { KubeClient } from '../kube/client.js';
import type { Member } from '../rollout/member.js';
import type { Reason } from '../rollout/reasons.js';
import type { Answers, Round } from '../rollout/snapshot.js';
import { readOwner } from './lineage.js';

const SHORTEST_POLL_MS = 40;
const LONGEST_POLL_MS = 2000;

/** What asking one owner takes. */
export interface Asking {
  readonly client: KubeClient;
  readonly signal: AbortSignal;
  readonly now: () => number;
  readonly scope: Round['scope'];
  /** Some member has never been synced, so others that belong before it may not exist yet. */
  readonly deploying: boolean;
  /** Says what an owner is being waited for, or that it no longer is. */
  waitFor(owner: ObjectKey, what: string | undefined): void;
  /** Leaves an Event on a parent. */
  report(parent: Member, event: Reason): void;
  /** Calls back with each version of a member that the watch shows, until the returned function is called. */
  observe(name: string, listener: (member: Member) => void): () => void;
  /** The member that holds the latest change that this ApplicationSet was seen to write. */
  writtenLast(set: string): string | undefined;
  /** The watch has shown a write that was sent at this time. */
  caughtUp(sentAt: number): void;
  /** Whether Wavegate holds something for this child, or for a member beneath it. */
  holds(child: ManagedResource): boolean;
  /** Whether this child is a member that holds a spec which a parent wrote. */
  holdsFromParent(child: ManagedResource): boolean;
  inClosedWindow(parent: Member): boolean;
  /** Whether this child is a member, or has one beneath it. */
  concerns(child: ManagedResource): boolean;
}

export interface Reply {
  readonly tracks: Answers['tracks'];
  /** The owner never updates its members, so only quiet time shows that nothing more is coming. */
  readonly cannotAnswer?: boolean;
  /** When it was read. The watch on the members may not have got that far. */
  readonly readAt?: number;
  /** The sources and revisions for which a parent answered. */
  readonly basis?: string;
  /** The Applications and ApplicationSets in a parent's source, or the parents that a set generates. */
  readonly children?: readonly ObjectKey[];
  /** The children that it has a change for, and will not write until something else happens. */
  readonly deferred?: ReadonlySet<string>;
  /** It will write them once a member of this rollout is healthy. */
  readonly unfinished?: boolean;
  /** Resolves when that may no longer be so. */
  readonly moved?: () => Promise<unknown>;
}

/** Reads an object, at growing intervals, until it satisfies a test. */
export async function readUntil<T>(
  { client, signal }: Asking,
  key: ObjectKey,
  test: (object: T) => boolean,
  first?: T,
): Promise<T> {
  const read = () => readOwner<T>(client, key, signal);
  let object = first ?? (await read());
  for (let pause = SHORTEST_POLL_MS; !test(object); pause = Math.min(pause * 1.2, LONGEST_POLL_MS)) {
    await sleep(pause, undefined, { signal });
    object = await read();
  }
  return object;
}
