import { timeOf } from '../argo/syncs.js';
import { unmetDependency } from './dependencies.js';
import { iso, type Draft, type Wave } from './draft.js';
import type { Standing, Test } from './lineup.js';
import { rendersAll } from './tracker.js';
import { because, naming, REASONS, type Reason } from './reasons.js';
import { deliver } from './release.js';
import { catchUp, lagging, unapplied, unsettled } from './settle.js';
import { hasReceived, isReady } from './standing.js';

// A new cluster, or a member under a new name, brings no change: its wave already runs what it will. It needs no turn,
// and nothing waits for it.

const JOINING = because('Joining', 'it is new to a wave that already runs its revisions');

const signature = ({ member }: Standing) => `${member.tracks.map(({ id }) => id).join()} ${member.paths}`;

const createdAfter = (members: readonly Standing[], time: number) =>
  members.filter(({ member }) => member.deployments <= 1 && !member.hold && member.createdAt > time);

const newcomersOf = ({ lineup, state }: Wave) =>
  lineup.derive(createdAfter, state.newestMemberAt ? timeOf(state.newestMemberAt) : Infinity);

const isJoining: Test = (standing) => standing.excused === JOINING && !isReady(standing);

const newestOf = (members: readonly Standing[]) =>
  members.reduce((newest, { member }) => Math.max(newest, member.createdAt), 0);

export function findJoiners(draft: Draft): void {
  const groups = draft.waves
    .map((wave) => ({ wave, newcomers: newcomersOf(wave) }))
    .filter(({ newcomers }) => newcomers.length > 0);
  // New members in several waves are the first deployment of something new.
  const [group] = groups;
  if (!group || groups.length > 1) return;
  const { wave, newcomers } = group;
  // A newcomer's spec is the newest, which the wave may not have been given yet.
  if (wave.members.some(({ member }) => member.hold)) return;
  const fresh = new Set(newcomers);
  const peers = new Map(
    wave.members
      .filter((each) => !fresh.has(each) && isReady(each) && !hasReceived(each, wave))
      .map((each) => [signature(each), each]),
  );
  for (const standing of newcomers) {
    const peer = peers.get(signature(standing));
    if (!peer) continue;
    const { revisions } = standing.member;
    const proven =
      revisions.length === 0 ||
      rendersAll(peer.tracked, revisions) ||
      (peer.member.sync === 'Synced' && revisions.join() === peer.member.revisions.join());
    if (proven && standing.held !== REASONS.CommitHeld) standing.amend({ excused: standing.excused ?? JOINING });
    else catchUp(draft, peer);
  }
}

export function releaseJoiners(draft: Draft): void {
  for (const standing of draft.filter(isJoining).filter(({ held, wait }) => held && !wait)) {
    const wait =
      (draft.snapshot.inClosedWindow(standing.member) ? REASONS.SyncWindow : undefined) ??
      unmetDependency(draft) ??
      unsettled(draft) ??
      unapplied(draft, [standing]) ??
      lagging(draft, draft.snapshot.trustedSince) ??
      REASONS.Releasing;
    standing.amend({ wait });
    const why = because('Released', 'Its wave already runs these revisions');
    if (wait === REASONS.Releasing) deliver(draft, standing, standing.member.revisions, true, why);
  }
}

export function stillJoining(draft: Draft): Reason | undefined {
  const joiners = draft.filter(isJoining).filter(({ failed }) => !failed);
  return joiners.length ? because('Joining', `waiting for the new member ${naming(joiners)}`) : undefined;
}

/** Once a wave is wholly Ready at rest, none of its members is new. */
export function noteMembers({ lineup, members, state }: Wave): void {
  if (members.length > 0 && lineup.where(isJoining).length === 0) state.newestMemberAt = iso(lineup.derive(newestOf));
}
