import { formatDuration, parseDuration } from '../../api/duration.js';
import type { Exclusion } from '../../api/rollout-status.js';
import { matchesSelector } from '../../api/selector.js';
import { timeOf } from '../argo/syncs.js';
import type { Draft, Wave } from './draft.js';
import type { Assessment, Standing } from './lineup.js';
import { rendersAll } from './tracker.js';
import type { Member } from './member.js';
import { hasHad, keptRevisions } from './pins.js';
import { healthOf, isAhead, troubleOf, wantsSync } from './ready.js';
import { because, REASONS, type Reason } from './reasons.js';

const WAIVED = because('Promoted', 'promote waived the wait for it');

export const excludes = (
  { app, selector }: Pick<Exclusion, 'app' | 'selector'>,
  member: Pick<Member, 'name' | 'labels'>,
): boolean => (app === undefined ? !!selector && matchesSelector(selector, member.labels) : app === member.name);

export const exclusionReason = ({ by, until, reason }: Exclusion): Reason =>
  because('Excluded', `excluded by ${by} until ${until}: ${reason}`);

export const corruptRecord = (why: string): Reason =>
  because(
    'CorruptRecord',
    `its hold record cannot be used (${why}); apply it again, or clear it with \`wavegate discard\``,
  );

export const isReady = ({ held, trouble }: Standing): boolean => !held && !trouble;

/** It has been given something since its wave last passed. */
export function hasReceived({ member, tracked }: Standing, wave: Wave): boolean {
  const { lastSync } = member;
  return tracked.releasedAt !== undefined || (!!lastSync && !lastSync.rollback && lastSync.wholeAt > wave.goodAt);
}

/** It is OutOfSync at revisions that it has been in sync with, so the cluster moved and the repository did not. */
export const hasDrifted = ({ member, tracked }: Standing): boolean =>
  member.sync === 'OutOfSync' && isAhead(member) && rendersAll(tracked, member.revisions);

/** The revisions that a member is kept at for now, with the reason: those of the batch, or those before a discarded commit. */
export function restraint({ status }: Draft, { member }: Standing) {
  const { batch, discardedRevisions } = status;
  if (batch?.sealed)
    return { why: REASONS.Queued, at: timeOf(batch.at), revisions: keptRevisions(member, batch.revisions) };
  if (!member.revisions.some((revision) => discardedRevisions?.includes(revision))) return undefined;
  return { why: REASONS.Discarded, at: Infinity, revisions: keptRevisions(member, {}) };
}

function assessSpec({ status: { batch } }: Draft, standing: Assessment): void {
  const { hold } = standing.member;
  if (hold?.corrupt) standing.trouble = corruptRecord(hold.corrupt);
  if (!hold?.active) return;
  if (batch?.sealed && hold.pinned?.batch !== batch.at) standing.queued = REASONS.Queued;
  else standing.held = REASONS.SpecHeld;
}

function assessSync(draft: Draft, standing: Assessment): void {
  const { member, tracked } = standing;
  const { lastSync } = member;
  const { isMember } = draft.tracker;
  if (wantsSync(member, isMember) && !hasDrifted(standing)) {
    const kept = restraint(draft, standing);
    const late = kept && draft.status.batch?.sealed && member.createdAt > kept.at;
    if (!lastSync && kept?.revisions.some((revision) => draft.status.discardedRevisions?.includes(revision))) {
      // A new member has nothing older to stay at.
      standing.queued = standing.trouble = REASONS.Discarded;
    } else if (kept && (late || hasHad(tracked, kept.revisions, kept.at))) {
      standing.queued ??= kept.why;
      if (standing.trouble === REASONS.OutOfSync) standing.trouble = lastSync && healthOf(member, isMember);
    } else standing.held ??= lastSync ? REASONS.CommitHeld : REASONS.FirstSyncHeld;
  } else if (standing.trouble === REASONS.SyncFailed) {
    // Argo CD's times are whole seconds, and a retry must not count as having failed before it was asked for.
    if (member.autoSync && (lastSync?.startedAt ?? 0) + 1000 <= timeOf(draft.status.retriedAt))
      standing.held ??= REASONS.CommitHeld;
  } else if (
    member.sync === 'OutOfSync' &&
    isAhead(member) &&
    !(member.children?.onlyOnesOutOfSync && hasDrifted(standing))
  ) {
    standing.trouble ??= REASONS.OutOfSync;
  }
}

/** When the member's present trouble began. After a restart, that is when it was given its change, if it was. */
function troubledSince(standing: Standing, wave: Wave, now: number): number {
  const { troubled, releasedAt = 0 } = standing.tracked;
  const seen =
    troubled?.atFirstSight && hasReceived(standing, wave) && standing.member.lastSync?.ofLiveSpec
      ? 0
      : (troubled?.since ?? now);
  return Math.max(seen, releasedAt, standing.member.lastSync?.wholeAt ?? 0);
}

function assessFailure(draft: Draft, wave: Wave, standing: Assessment): void {
  const { member, tracked, trouble, held } = standing;
  if (!trouble) return;
  const since = troubledSince(standing, wave, draft.now);
  const stalls = trouble === REASONS.OutOfSync || trouble === REASONS.SyncWindow;
  if (stalls && !held && draft.snapshot.inClosedWindow(member)) standing.trouble = REASONS.SyncWindow;
  standing.failed = trouble === REASONS.Degraded || trouble === REASONS.SyncFailed;
  const { deadline } = wave.policy;
  if (deadline && !standing.failed && !held && standing.trouble !== REASONS.SyncWindow) {
    standing.failed = draft.reached(Math.max(since, timeOf(draft.status.retriedAt)) + parseDuration(deadline));
    const overdue = `it is not Ready after ${formatDuration(parseDuration(deadline))}: ${trouble.message}`;
    if (standing.failed) standing.trouble = because('DeadlineExceeded', overdue);
  }
  const givenAt = Math.max(tracked.releasedAt ?? 0, member.lastSync?.wholeAt ?? 0);
  const { promotedAt } = wave.state;
  if (!promotedAt || (tracked.troubled?.atFirstSight ? givenAt : since) > timeOf(promotedAt)) return;
  if (held) standing.failed = false;
  else standing.excused ??= WAIVED;
}

function assess(draft: Draft, wave: Wave, standing: Assessment): void {
  const { member, tracked } = standing;
  const exclusion = draft.status.exclusions?.find((each) => excludes(each, member));
  standing.excused = exclusion && exclusionReason(exclusion);
  // The cache does not show a release at once, and its old status would pass for Ready.
  if (tracked.writing?.kind === 'release') {
    [standing.trouble, standing.updating] = [REASONS.Releasing, true];
    return;
  }
  const unlooked = tracked.releasedAt !== undefined && tracked.refreshAskedAt === tracked.releasedAt;
  // Only a parent's trouble depends on other members, and so can have changed since it was last seen.
  const trouble = member.children || member.running ? troubleOf(member, draft.tracker.isMember) : tracked.troubled?.why;
  standing.trouble = unlooked ? REASONS.Comparing : trouble;
  assessSpec(draft, standing);
  // Most of a large fleet needs no more than this.
  if (!standing.trouble && member.sync === 'Synced') return;
  assessSync(draft, standing);
  assessFailure(draft, wave, standing);
  // If its sync is held it takes no place, or it could keep one from the fix that it waits for.
  const changing = !!member.lastSync && !member.lastSync.ofLiveSpec && !wantsSync(member, draft.tracker.isMember);
  const busy = !!member.running || changing || hasReceived(standing, wave);
  standing.updating = !!standing.trouble && !standing.failed && busy;
}

/** Works out where each member stands. */
export function assessMembers(draft: Draft): void {
  const { exclusions, batch, discardedRevisions } = draft.status;
  const terms = JSON.stringify([exclusions, batch, discardedRevisions]);
  for (const wave of draft.waves) wave.lineup.assess(terms, (standing) => assess(draft, wave, standing));
  for (const standing of draft.unplaced) {
    assessSpec(draft, standing);
    assessSync(draft, standing);
  }
}
