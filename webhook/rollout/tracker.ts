import { isDeepStrictEqual } from 'node:util';
import { sameRevisions } from '../argo/spec.js';
import { Journal } from './journal.js';
import type { Member } from './member.js';
import { isComparedSinceSync, troubleOf, VERIFY_AFTER_MS } from './ready.js';
import type { Reason } from './reasons.js';

/** How many revisions are remembered for a member or a track. */
const REMEMBERED = 16;
/** Changes that are closer together than this belong to one run. */
export const BURST_GAP_MS = 1000;

/** What has been learnt of a member by watching it. None of it survives a restart, and no promise needs it to. */
export interface Watched {
  /** `track revision` pairs known to render what the member runs now. */
  renders: readonly string[];
  /** When its writers were seen to change the spec that they want; 0 if they never were. */
  rewrittenAt: number;
  /** When it was seen to report other revisions than before; 0 if it never was. */
  movedAt: number;
  /** Its revisions are no older than this. */
  refreshedAt: number;
  /** When the answer to that refresh was seen. */
  answeredAt: number;
  /** A refresh asked at this time is not yet answered. */
  refreshAskedAt?: number;
  /** Its trouble, since when it has had any, and whether that is only as long as it has been watched. */
  troubled?: { readonly why: Reason; readonly since: number; readonly atFirstSight: boolean };
  /** When it was released, until its status shows that. */
  releasedAt?: number;
  /** A write to this version of it has been sent, and the watch has not yet shown the outcome. */
  writing?: Write;
  /** Since when Argo CD has had something to do for it and has not begun, and how often it has been reminded. */
  unheeded?: { readonly since: number; readonly nudges: number };
  /** After a refused write, it is left alone until then. */
  refused?: { readonly until: number; readonly message: string };
}

export interface Write {
  readonly at: number;
  readonly kind: 'release' | 'refresh' | 'other';
  /** Unknown until the API server answers. */
  accepted?: boolean;
  /** The watch has shown a newer version. */
  seen?: boolean;
}

export type Outcome = 'stored' | 'conflict' | 'unchanged';

export interface Tracked extends Watched {
  member: Member;
}

/** The newest revision seen on a track. */
export interface Head {
  readonly revision: string;
  readonly seenAt: number;
  readonly reconciledAt: number;
  readonly earlier: readonly string[];
}

export const renderKey = (track: string | undefined, revision: string | undefined): string => `${track} ${revision}`;

function renderKeys({ tracks }: Member, revisions: readonly string[]): string[] {
  return revisions.map((revision, index) => renderKey(tracks[index]?.id, revision));
}

export function rendersAll({ member, renders }: Tracked, revisions: readonly string[]): boolean {
  return revisions.length > 0 && renderKeys(member, revisions).every((key) => renders.includes(key));
}

/** Once a release's sync is on record, the member itself shows what it was given. */
function hasSyncedSince({ lastSync, compared, running }: Member, time: number): boolean {
  if (!lastSync || !compared || running) return false;
  return lastSync.wholeAt + 1000 > time && (lastSync.ofLiveSpec || !!lastSync.rollback);
}

function unwatched(member: Member): Tracked {
  return {
    member,
    renders: [],
    rewrittenAt: 0,
    movedAt: 0,
    refreshedAt: 0,
    answeredAt: 0,
    writing: undefined,
    unheeded: undefined,
    refreshAskedAt: undefined,
    troubled: undefined,
    releasedAt: undefined,
    refused: undefined,
  };
}

/** The revisions that, by the member's present status, render what it runs. */
function provenRevisions(member: Member): (readonly string[])[] {
  const { lastSync, probe, revisions } = member;
  return [
    ...(lastSync?.ofLiveSpec && !lastSync.rollback ? [lastSync.revisions] : []),
    ...(member.sync === 'Synced' && isComparedSinceSync(member) && !member.running ? [revisions] : []),
    ...(probe?.same && member.sync !== 'Unknown' ? [probe.revisions] : []),
  ];
}

const samePlace = (a: Member, b: Member) => a.deleting === b.deleting && isDeepStrictEqual(a.labels, b.labels);

/** What planning can tell of a member. Argo CD polls each one every few minutes, which mostly changes none of it. */
function essenceOf({ member, ...watched }: Tracked) {
  const tellsUntil = member.lastSync ? (member.lastSync.finishedAt ?? Infinity) + VERIFY_AFTER_MS : 0;
  return [watched, { ...member, resourceVersion: '', reconciledAt: Math.min(member.reconciledAt, tellsUntil) }];
}

/** The members of one rollout, and what watching them has shown. The work for one event does not grow with their number. */
export class Tracker {
  readonly members = new Map<string, Tracked>();
  /** The members that have changed in a way that planning could tell. */
  readonly journal = new Journal<Tracked>();
  readonly heads = new Map<string, Head>();
  /** When a writer last changed what it wants, or a member came, went or moved. */
  changedAt = 0;
  /** When the run of such changes began that the last one belongs to. */
  burstAt = 0;
  /** As `changedAt`, for writers that cannot be asked whether they have finished. */
  directAt = 0;
  /** For each ApplicationSet, the member whose change was seen last, if the set itself wrote that. */
  readonly writtenLast = new Map<string, string>();
  /** When a track last moved. */
  committedAt = 0;
  /** The cache shows every write to a member up to this time, because it has shown one of Wavegate's own sent then. */
  caughtUpAt = 0;
  heardAt = 0;
  /** When someone else last wrote to a member. */
  activeAt = 0;

  readonly isMember = (name: string): boolean => this.members.has(name);

  /** `listed` means that the member was found at start-up, so nothing is known of when it last changed. */
  upsert(member: Member, now: number, listed = false): Tracked {
    const known = this.members.get(member.name);
    const [tracked, before, was] = [known ?? unwatched(member), known?.member, known && essenceOf(known)];
    this.members.set(member.name, tracked);
    tracked.member = member;
    this.heardAt = now;
    // Wavegate's own writes say nothing of how busy Argo CD is.
    if (!tracked.writing) this.activeAt = now;
    if (before && before.intent !== member.intent) tracked.rewrittenAt = now;
    this.#noteChange(member, before, now, listed);
    this.#noteRevisions(tracked, before, now);
    if (tracked.writing && member.resourceVersion !== before?.resourceVersion) tracked.writing.seen = true;
    // An ApplicationSet that wipes a ping can take a refresh that it has not seen along with it.
    if (before?.ping && !member.ping && before.refreshing && !member.refreshing) tracked.refreshAskedAt = undefined;
    this.#finishWrite(tracked, now);
    const unheeded = member.refreshing || member.running?.terminable === false || (!member.compared && !member.error);
    tracked.unheeded = unheeded ? (tracked.unheeded ?? { since: now, nudges: 0 }) : undefined;
    const trouble = troubleOf(member, this.isMember);
    tracked.troubled = trouble && { since: now, atFirstSight: !before, ...tracked.troubled, why: trouble };
    if (!before || !samePlace(before, member)) this.journal.noteUpheaval();
    else if (!isDeepStrictEqual(was, essenceOf(tracked))) this.journal.note(tracked);
    return tracked;
  }

  remove(name: string, now: number): void {
    this.writtenLast.delete(this.members.get(name)?.member.set ?? '');
    this.members.delete(name);
    this.journal.noteUpheaval();
    this.heardAt = now;
    this.#changed(now);
  }

  /** Call before sending a write that is guarded by the member's resource version. */
  beginWrite(tracked: Tracked, request: { readonly action: string }, now: number): void {
    const { action } = request;
    const kind = ['release', 'sync', 'rollback'].includes(action) ? 'release' : action === 'refresh' ? action : 'other';
    tracked.refused = undefined;
    if (action === 'nudge') tracked.unheeded = { since: now, nudges: (tracked.unheeded?.nudges ?? 0) + 1 };
    tracked.writing = { at: now, kind };
    this.journal.note(tracked);
  }

  /** After a conflict the cache is behind, so the member stays out of bounds until the watch shows why. */
  endWrite(tracked: Tracked, outcome: Outcome, now: number): void {
    if (!tracked.writing) return;
    tracked.writing.accepted = outcome === 'stored';
    if (outcome === 'unchanged') tracked.writing.seen = true;
    this.#finishWrite(tracked, now);
    this.journal.note(tracked);
  }

  /** Forgets the tracks that no member follows any more. */
  pruneHeads(): void {
    const followed = new Set([...this.members.values()].flatMap(({ member }) => member.tracks.map(({ id }) => id)));
    for (const id of this.heads.keys()) if (!followed.has(id)) this.heads.delete(id);
  }

  #finishWrite(tracked: Tracked, now: number): void {
    const { writing, member } = tracked;
    if (writing?.seen && writing.accepted !== undefined) {
      tracked.writing = undefined;
      if (writing.accepted) {
        this.caughtUpAt = Math.max(this.caughtUpAt, writing.at);
        if (writing.kind === 'refresh' || (writing.kind === 'release' && member.refreshing))
          tracked.refreshAskedAt = writing.at;
        if (writing.kind === 'release') tracked.releasedAt = writing.at;
      }
    }
    if (tracked.refreshAskedAt !== undefined && !member.refreshing) {
      [tracked.refreshedAt, tracked.answeredAt, tracked.refreshAskedAt] = [tracked.refreshAskedAt, now, undefined];
    }
    if (tracked.releasedAt === undefined || member.refreshing) return;
    const unaffected = member.sync === 'Synced' && !troubleOf(member, this.isMember);
    if (unaffected || hasSyncedSince(member, tracked.releasedAt)) tracked.releasedAt = undefined;
  }

  #changed(now: number): void {
    if (now - this.changedAt > BURST_GAP_MS) this.burstAt = now;
    this.changedAt = now;
  }

  #noteChange(member: Member, before: Member | undefined, now: number, listed: boolean): void {
    const changed = before
      ? before.intent !== member.intent || (!before.hold?.active && member.hold?.active) || !samePlace(before, member)
      : !listed || member.hold?.active || !member.lastSync;
    if (!changed) return;
    this.#changed(now);
    const bySet = before ? member.hold?.active && !member.hold.direct && before.intent !== member.intent : !listed;
    if (member.set && bySet) this.writtenLast.set(member.set, member.name);
    else if (member.set) this.writtenLast.delete(member.set);
    if (member.hold?.direct || before?.hold?.direct) this.directAt = now;
  }

  #noteRevisions(tracked: Tracked, before: Member | undefined, now: number): void {
    const { member } = tracked;
    const { lastSync } = member;
    const attempt = (sync: typeof lastSync) => sync && `${sync.startedAt} ${sync.revisions.join()} ${sync.rollback}`;
    const resynced = lastSync && attempt(lastSync) !== attempt(before?.lastSync);
    const stale =
      member.target !== before?.target ||
      (resynced && (!!lastSync.rollback || !rendersAll(tracked, lastSync.revisions)));
    const known = stale ? [] : tracked.renders;
    const fresh = provenRevisions(member).flatMap((revisions) => renderKeys(member, revisions));
    if (stale || !fresh.every((key) => known.includes(key))) {
      tracked.renders = [...new Set([...fresh, ...known])].slice(0, REMEMBERED * member.tracks.length);
    }

    if (member.revisions.length === 0 || (before && sameRevisions(member.revisions, before.revisions))) return;
    if (before) tracked.movedAt = now;
    member.tracks.forEach(({ id }, index) => {
      const [revision = '', head] = [member.revisions[index], this.heads.get(id)];
      const { reconciledAt } = member;
      if (head && (head.revision === revision || reconciledAt < head.reconciledAt)) return;
      const earlier = head ? [head.revision, ...head.earlier].slice(0, REMEMBERED) : [];
      this.heads.set(id, { revision, seenAt: now, reconciledAt, earlier });
      this.committedAt = now;
    });
  }
}
