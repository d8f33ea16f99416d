import type { Fate, MemberState } from '../api/member-state.js';
import type { PendingChange, RolloutStatus } from '../api/rollout-status.js';

// What the server and the page say to each other. It has types only, as both are compiled against it.

/** It has no message: one wave's message changes often, and would have to be sent for each member that waits for it. */
export interface MemberRow {
  readonly name: string;
  /** Absent for a member that is in no wave. */
  readonly wave?: string;
  readonly state: MemberState;
  readonly reason?: string;
}

export interface EventRow {
  readonly id: string;
  readonly at: string;
  readonly warning: boolean;
  readonly reason: string;
  readonly message: string;
}

export interface RolloutView {
  readonly namespace: string;
  readonly name: string;
  /** False where members name a WaveRollout that there is not. */
  readonly exists: boolean;
  /** Whether the status describes the present spec. */
  readonly observed: boolean;
  readonly status: RolloutStatus;
  /** Newest first. */
  readonly events: readonly EventRow[];
}

export interface RolloutUpdate {
  /** `namespace/name`. */
  readonly key: string;
  /** Absent once the rollout and its members are all gone. */
  readonly view?: RolloutView;
  readonly changed: readonly MemberRow[];
  readonly removed: readonly string[];
}

export interface Settings {
  /** The namespace that is shown. Absent for all. */
  readonly namespace?: string;
  readonly argoCdUrl?: string;
}

/** One line of `/api/updates`. The first has everything, and later ones what has changed, if anything. */
export interface Update {
  readonly settings?: Settings;
  /** Why the cluster is not being followed just now. */
  readonly problem?: string;
  readonly eventsProblem?: string;
  readonly rollouts: readonly RolloutUpdate[];
}

/** One change, and the members that it is held for. */
export interface HeldChange {
  readonly members: readonly string[];
  readonly specs: readonly { readonly fate: Fate; readonly diff: readonly string[] }[];
  readonly commits: readonly {
    readonly fate: Fate;
    readonly repository: string;
    readonly ref: string;
    readonly from?: string;
    readonly to: string;
  }[];
  readonly corrupt?: string;
}

export interface MemberDetail {
  /** Where it stands and why, by label. */
  readonly facts: Readonly<Record<string, string | undefined>>;
  readonly changes: readonly HeldChange[];
}

/** What is held for a wave, and the approval of exactly that. */
export interface Review {
  readonly id: string;
  readonly change: PendingChange;
  readonly changes: readonly HeldChange[];
}

export interface Access {
  /** Why the user may not steer. */
  readonly forbidden?: string;
}

/** The answer to a command, and the body of every refusal. */
export interface Outcome {
  readonly message: string;
}
