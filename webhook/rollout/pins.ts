import { MAX_PINS, type Pins } from '../../api/rollout-status.js';
import { sameRevisions } from '../argo/spec.js';
import type { Draft } from './draft.js';
import type { Standing } from './lineup.js';
import { rendersAll, type Head, type Tracked } from './tracker.js';
import type { Member } from './member.js';

// An approval, a batch and a full promotion each stand for the commits that there were when it was given. Syncs under
// one are pinned to those, so a busy repository can neither slip a newer commit in nor keep the older one from arriving.

/** The newest revision of each track that these members follow. */
function newest(members: readonly Standing[], heads: ReadonlyMap<string, Head>, but: readonly string[] = []): Pins {
  const pins = new Map<string, string>();
  for (const { member } of members) {
    for (const { id } of member.tracks) {
      const head = heads.get(id);
      if (head && pins.size < MAX_PINS && !but.includes(head.revision)) pins.set(id, head.revision);
    }
  }
  return Object.fromEntries(pins);
}

/** The revisions to deliver to these members. A commit that was discarded is not among them. */
export function pinsFor(
  { tracker, status }: Draft,
  members: readonly Standing[],
  heads: ReadonlyMap<string, Head> = tracker.heads,
): Pins {
  return newest(members, heads, status.discardedRevisions);
}

/** Where all the rollout's tracks are now, for `hasMoved`. */
export const presentHeads = (draft: Draft): Pins => newest(draft.filter(Boolean), draft.tracker.heads);

export function hasMoved({ tracker }: Draft, heads: Pins = {}): boolean {
  return Object.entries(heads).some(
    ([track, revision]) => (tracker.heads.get(track)?.revision ?? revision) !== revision,
  );
}

export function lastSyncedOn({ lastSync }: Member, track: string): string | undefined {
  return lastSync?.revisions[lastSync.tracks.indexOf(track)];
}

/** The pinned revisions. On other tracks the member stays where it is; only on one that is new to it can it not. */
export function keptRevisions(member: Member, pins: Pins = {}): string[] {
  return member.tracks.map(({ id }, index) => pins[id] ?? lastSyncedOn(member, id) ?? member.revisions[index] ?? '');
}

/** Whether the member has been given these revisions, pinned at a time, and now wants newer ones. */
export function hasHad(tracked: Tracked, revisions: readonly string[], pinnedAt: number): boolean {
  const { lastSync, revisions: wanted } = tracked.member;
  if (sameRevisions(revisions, wanted)) return false;
  // A manual sync may have taken it past the pins, and it must not be taken back.
  return (
    rendersAll(tracked, revisions) || (!!lastSync?.ofLiveSpec && !lastSync.rollback && lastSync.wholeAt > pinnedAt)
  );
}
