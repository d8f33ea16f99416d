import type { Fate } from '../api/member-state.js';
import type { RolloutObject } from '../api/rollout-status.js';
import { activeParts, readRecord, withParts } from '../webhook/admission/record.js';
import type { Application, Spec } from '../webhook/argo/application.js';
import { sameMeaning, sameRevisions } from '../webhook/argo/spec.js';
import type { Member } from '../webhook/rollout/member.js';
import { keptRevisions, lastSyncedOn } from '../webhook/rollout/pins.js';
import { isAhead } from '../webhook/rollout/ready.js';

export interface SpecChange {
  readonly fate: Fate;
  readonly from: Spec;
  readonly to: Spec;
}

export interface CommitChange {
  readonly fate: Fate;
  readonly repository: string;
  readonly ref: string;
  /** Absent if the member has never been synced from there. */
  readonly from?: string;
  readonly to: string;
}

export interface HeldChange {
  readonly specs: readonly SpecChange[];
  readonly commits: readonly CommitChange[];
  /** Why the hold record cannot be read. */
  readonly corrupt?: string;
}

function specChanges(app: Application, rollout: RolloutObject | undefined): Pick<HeldChange, 'specs' | 'corrupt'> {
  const { record, corrupt } = readRecord(app);
  if (!record) return { specs: [], corrupt };
  const batch = rollout?.status?.batch;
  const wanted = withParts(app.spec, activeParts(record));
  const due = batch?.sealed
    ? withParts(app.spec, activeParts(record.pinned?.batch === batch.at ? record.pinned : undefined))
    : wanted;
  const discarded = record.parts.filter((part) => part.discarded);
  const specs: SpecChange[] = [
    { fate: 'Held', from: app.spec, to: due },
    { fate: 'Queued', from: due, to: wanted },
    { fate: 'Discarded', from: app.spec, to: withParts(app.spec, discarded) },
  ];
  return { specs: specs.filter(({ from, to }) => !sameMeaning(from, to)) };
}

/**
 * Wider than what the controller would release now, because to say that nothing is held is the worse mistake: a commit
 * may wait behind a running sync, or have come in the same second as the last one ended.
 */
export const lacksCommit = (member: Member): boolean =>
  member.sync === 'OutOfSync' && member.autoSync && member.syncable && member.revisions.length > 0 && isAhead(member);

function commitChanges(member: Member, rollout: RolloutObject | undefined, wave: string | undefined): CommitChange[] {
  const { batch, waves, discardedRevisions } = rollout?.status ?? {};
  // An approval covers the newest commits that any member has seen, so those are shown also where they are unseen.
  const pins = batch?.sealed ? batch.revisions : waves?.find(({ name }) => name === wave)?.pending?.revisions;
  const due = batch?.sealed
    ? keptRevisions(member, pins)
    : member.revisions.map((revision, at) => pins?.[member.tracks[at]?.id ?? ''] ?? revision);
  const unseen = !batch?.sealed && member.autoSync && due.length > 0 && !sameRevisions(due, member.revisions);
  if (!lacksCommit(member) && !unseen) return [];
  return member.tracks.flatMap(({ id, repository, ref }, at) => {
    const [from, to = '', newest = ''] = [lastSyncedOn(member, id), due[at], member.revisions[at]];
    const steps: CommitChange[] = [
      { fate: discardedRevisions?.includes(to) ? 'Discarded' : 'Held', repository, ref, from, to },
      { fate: 'Queued', repository, ref, from: to, to: batch?.sealed ? newest : to },
    ];
    return steps.filter((step) => step.from !== step.to);
  });
}

/** All that stands between a member and what its writers and repositories want. Undefined if nothing does. */
export function heldChange(
  app: Application,
  member: Member,
  rollout: RolloutObject | undefined,
  wave: string | undefined,
): HeldChange | undefined {
  const change = { ...specChanges(app, rollout), commits: commitChanges(member, rollout, wave) };
  return change.corrupt !== undefined || change.specs.length + change.commits.length > 0 ? change : undefined;
}
