import type { RolloutObject, RolloutStatus } from '../../api/rollout-status.js';
import type { Request } from '../admission/request.js';
import type { Track } from '../argo/tracks.js';
import type { Tracker, Head, Tracked } from './tracker.js';
import type { Member } from './member.js';
import type { Reason } from './reasons.js';
import type { Roster } from './roster.js';

/**
 * One attempt to learn that nothing more is coming: from the members' owners, and from the repositories.
 * What it learns holds for the changes that had been seen when it started.
 */
export interface Round {
  readonly startedAt: number;
  /** `commit`: only tracks have moved since the last answer. `spec`: held specs changed. `all`: anything may have. */
  readonly scope: 'commit' | 'spec' | 'all';
  readonly heads: ReadonlyMap<string, Head>;
  /** How many rounds in a row newer commits have overtaken. */
  readonly overtaken: number;
  /** It was started while the rollout could not go on anyway. */
  readonly idle?: boolean;
}

/** The latest reading that showed a parent with the sources and revisions for which it answered. */
export interface ParentReading {
  readonly parent: string;
  readonly startedAt: number;
  readonly endedAt: number;
}

/** What the owners have said in a round. */
export interface Answers {
  readonly round: number;
  /** Who has not answered yet. The other fields are final once this is undefined. */
  readonly waiting?: string;
  /** The cache must be at least this new to show all that the owners wrote. */
  readonly asOf: number;
  /** Members that their parent has yet to write, and cannot until something else happens. */
  readonly unapplied: ReadonlySet<string>;
  /** A parent that has more children to write once a member is healthy. Some may be members that do not exist yet. */
  readonly unfinished?: string;
  /** The one object that all members descend from, if it could be asked. Otherwise only quiet time settles a change. */
  readonly root?: string;
  /** What the owners are generated from. A commit there may change members' own sources too. */
  readonly tracks: readonly { readonly track: Track; readonly revision?: string }[];
  /** One for each parent above a member. */
  readonly readingsAbove?: (member: string) => readonly ParentReading[];
}

export interface Measurement {
  readonly startedAt: number;
  /** One for each series. */
  readonly values?: readonly number[];
  readonly error?: string;
}

/** What one rollout tells those that depend on it. */
export interface Summary {
  readonly dependsOn: readonly string[];
  readonly complete: boolean;
  /** It has looked for changes that it had not seen by this time. */
  readonly checkedAt: number;
  readonly root?: string;
}

/** What planning keeps between passes. Losing it costs only time. */
export interface Memory {
  roster?: Roster;
  round?: Round;
  /** Since when a wave, or a batch, could go but for settling and vetting. */
  able?: { readonly turn: string; readonly since: number };
  recheck?: { readonly startedAt: number; witnessedAt?: number };
  checkedAt?: number;
  /** When each pending command was first seen. */
  commands?: Readonly<Record<string, number>>;
}

export interface Snapshot {
  readonly rollout: RolloutObject;
  readonly tracker: Readonly<
    Pick<
      Tracker,
      | 'members'
      | 'journal'
      | 'heads'
      | 'isMember'
      | 'changedAt'
      | 'burstAt'
      | 'directAt'
      | 'committedAt'
      | 'caughtUpAt'
      | 'heardAt'
      | 'activeAt'
    >
  >;
  readonly memory: Readonly<Memory>;
  /** Since when this replica has led with an unbroken watch. Nothing learnt before then is trusted. */
  readonly trustedSince: number;
  readonly answers?: Answers;
  /** By `wave/check`. */
  readonly measurements: ReadonlyMap<string, Measurement>;
  readonly summaryOf: (rollout: string) => Summary | undefined;
  /** The latest time for which a dependent rollout wants to know that this one has nothing unseen. */
  readonly demandedAt: number;
  readonly inClosedWindow: (member: Member) => boolean;
  /** A member of this rollout that is in another shard. */
  readonly stray?: string;
  /** How many more writes to members may be started now. */
  readonly budget: number;
}

/** A write that only makes Argo CD look at a member. A nudge repeats one that it may have missed. */
export type Prompt = { readonly action: 'refresh' | 'nudge' };

export const isPrompt = (request: Action['request']): request is Prompt =>
  request.action === 'refresh' || request.action === 'nudge';

export interface Action {
  readonly tracked: Tracked;
  readonly request: Request | Prompt;
  /** Set if it changes what the member runs or is to run; it becomes an Event. */
  readonly event?: Reason;
}

/** The members that the present wave waits for. */
export interface Awaited {
  readonly members: Set<Tracked>;
  /** Under `maxUpdate`, each one that becomes Ready makes room for another. */
  readonly rationed: boolean;
}

export interface Plan {
  readonly status: RolloutStatus;
  readonly memory: Memory;
  readonly actions: readonly Action[];
  /** The round whose question the owners should be asked. */
  readonly ask?: Round;
  /** The parents to read again, because a release waits to know that their answers still stand. */
  readonly reread: ReadonlySet<string>;
  readonly measure: readonly { readonly key: string; readonly query: string }[];
  /** Asks the rollouts that this one depends on to look for unseen changes. */
  readonly demand?: { readonly rollouts: readonly string[]; readonly at: number };
  /** Why each member with a held change is held. */
  readonly holds: () => readonly { readonly tracked: Tracked; readonly held: Reason; readonly why: Reason }[];
  readonly awaited: Awaited;
  /** Plan again by then, even if nothing changes. */
  readonly wakeAt: number;
}
