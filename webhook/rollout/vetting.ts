import { mayMoveTogether, type Track } from '../argo/tracks.js';
import type { Draft, Wave } from './draft.js';
import type { Standing } from './lineup.js';
import { renderKey } from './tracker.js';
import { lastSyncedOn } from './pins.js';
import { because, naming, type Reason } from './reasons.js';

/** The member's revision is not the one that the earlier waves are Ready on; a new round will say which is. */
export const OVERTAKEN = because('NewRevision', 'a newer commit has arrived, and the earlier waves must see it first');
/** The pinned revision renders something that an earlier wave does not run, so that wave never passed it. */
export const SUPERSEDED = because('Superseded', 'an earlier wave has moved on from this revision');

interface Follower {
  readonly standing: Standing;
  readonly track: Track;
  readonly position: number;
}

/** The earlier members that have not shown that they passed a revision. */
interface Doubts {
  readonly sameTrack: Follower[];
  /** On a ref that may be the same one under another name. */
  readonly alias: Follower[];
}

/**
 * Decides whether the earlier waves have passed a revision. Nothing here knows Git's history, so being Ready on a
 * later commit is not enough: that one may be the revert. They must be Ready on this very revision.
 */
export class Vetting {
  readonly #doubts = new Map<string, Doubts>();
  readonly #verdicts = new Map<string, Reason | undefined>();
  #followers?: Map<string, Follower[]>;

  constructor(
    private readonly draft: Draft,
    private readonly wave: Wave,
  ) {}

  /** Whether the revisions are vetted as things stand. Asks nothing of Argo CD. */
  isVetted(standing: Standing, revisions: readonly string[]): boolean {
    return this.#changed(standing, revisions).every(([track, revision]) => {
      const { sameTrack, alias } = this.#doubtsOf(track, revision);
      return sameTrack.length + alias.length === 0;
    });
  }

  /** Why the member may not be synced to these revisions yet. Asks Argo CD for what is missing. */
  vet(standing: Standing, revisions: readonly string[], pinned: boolean): Reason | undefined {
    for (const [track, revision] of this.#changed(standing, revisions)) {
      const { sameTrack, alias } = this.#doubtsOf(track, revision);
      if (sameTrack.length + alias.length === 0) continue;
      const key = renderKey(track.id, revision);
      const refreshing = this.#once(key, () => this.#ask([...sameTrack, ...alias]));
      if (refreshing) return refreshing;
      // They have all looked, and saw something else. If the member looks after them and still wants this revision,
      // an alias cannot have been its track.
      const lookedAt = alias.reduce(
        (latest, each) => Math.max(latest, each.standing.tracked.answeredAt),
        this.#startedAt,
      );
      if (standing.tracked.refreshedAt < lookedAt) return this.#refresh([standing]);
      if (sameTrack.length === 0) continue;
      return pinned ? this.#once(`${key} probe`, () => this.#probe(sameTrack, revision)) : OVERTAKEN;
    }
    return undefined;
  }

  /** Most members of a wave want the same revision, and share one verdict. */
  #once(key: string, decide: () => Reason | undefined): Reason | undefined {
    if (!this.#verdicts.has(key)) this.#verdicts.set(key, decide());
    return this.#verdicts.get(key);
  }

  get #startedAt(): number {
    return this.draft.memory.round?.startedAt ?? this.draft.now;
  }

  #changed({ member }: Standing, revisions: readonly string[]): [Track, string][] {
    if (this.wave.index === 0) return [];
    const pairs = member.tracks.map((track, index): [Track, string] => [track, revisions[index] ?? '']);
    return pairs.filter(([track, revision]) => revision !== lastSyncedOn(member, track.id));
  }

  #doubtsOf(track: Track, revision: string): Doubts {
    const key = renderKey(track.id, revision);
    let doubts = this.#doubts.get(key);
    if (doubts) return doubts;
    this.#doubts.set(key, (doubts = { sameTrack: [], alias: [] }));
    for (const follower of this.#followersOf(track.repository)) {
      const { member, tracked } = follower.standing;
      const reported = member.revisions[follower.position];
      const passed =
        (reported === revision && member.sync === 'Synced') ||
        tracked.renders.includes(renderKey(follower.track.id, revision));
      if (passed) continue;
      if (follower.track.id === track.id) doubts.sameTrack.push(follower);
      else if (mayMoveTogether(follower.track, track) && reported !== follower.track.ref) doubts.alias.push(follower);
    }
    return doubts;
  }

  #followersOf(repository: string): Follower[] {
    if (!this.#followers) {
      this.#followers = new Map();
      const earlier = this.draft.waves.slice(0, this.wave.index);
      for (const standing of this.draft.filter(({ excused, failed }) => !excused && !failed, earlier)) {
        for (const [position, track] of standing.member.tracks.entries()) {
          const followers = this.#followers.get(track.repository) ?? [];
          followers.push({ standing, track, position });
          this.#followers.set(track.repository, followers);
        }
      }
    }
    return this.#followers.get(repository) ?? [];
  }

  #ask(followers: readonly Follower[]): Reason | undefined {
    const stale = followers
      .map(({ standing }) => standing)
      .filter(({ tracked }) => tracked.refreshedAt < this.#startedAt);
    return stale.length > 0 ? this.#refresh(stale) : undefined;
  }

  #refresh(members: readonly Standing[]): Reason {
    for (const standing of members) this.draft.refresh(standing);
    return because('Refreshing', `waiting for Argo CD to refresh ${naming(members)}`);
  }

  /** A refresh only ever finds the newest commit. A dry run can ask about the pinned one. */
  #probe(followers: readonly Follower[], revision: string): Reason {
    if (
      followers.some(
        ({ standing: { member }, position }) => member.probe?.revisions[position] === revision && !member.probe.same,
      )
    ) {
      return SUPERSEDED;
    }
    for (const { standing, track } of followers) {
      const { member } = standing;
      if (member.running || this.draft.snapshot.inClosedWindow(member)) continue;
      const known =
        member.lastSync?.ofLiveSpec && member.sync !== 'Synced' ? member.lastSync.revisions : member.revisions;
      const revisions = member.tracks.map(({ id }, index) => (id === track.id ? revision : (known[index] ?? '')));
      this.draft.act(standing, { action: 'probe', revisions });
    }
    const names = naming(followers.map(({ standing }) => standing));
    return because('Refreshing', `waiting for Argo CD to compare ${names} with revision ${revision.slice(0, 12)}`);
  }
}
