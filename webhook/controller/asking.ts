import type { ManagedResource } from '../argo/application.js';
import type { ObjectKey } from '../argo/owners.js';
import type { KubeClient } from '../kube/client.js';
import type { Member } from '../rollout/member.js';
import type { Answers, Round } from '../rollout/snapshot.js';

/** What asking one owner takes. */
export interface Asking {
  readonly client: KubeClient;
  readonly signal: AbortSignal;
  readonly now: () => number;
  readonly scope: Round['scope'];
  /** Says what an owner is being waited for. */
  waitFor(owner: ObjectKey, what: string): void;
  /** Calls back with each version of a member that the watch shows, until the returned function is called. */
  observe(name: string, listener: (member: Member) => void): () => void;
  /** The watch has shown a write that was sent at this time. */
  caughtUp(sentAt: number): void;
  /** Whether Wavegate holds something for this child, or for a member beneath it. */
  holds(child: ManagedResource): boolean;
}

export interface Reply {
  readonly tracks: Answers['tracks'];
  /** The owner never updates its members, so only quiet time shows that nothing more is coming. */
  readonly cannotAnswer?: boolean;
  /** When it was read. The watch on the members may not have got that far. */
  readonly readAt?: number;
  /** The children that it has a change for, and will not write until something else happens. */
  readonly deferred?: ReadonlySet<string>;
  /** Resolves when that may no longer be so. */
  readonly moved?: () => Promise<unknown>;
}
