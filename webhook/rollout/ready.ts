import { sameRevisions } from '../argo/spec.js';
import type { Member } from './member.js';
import { because, REASONS, type Reason } from './reasons.js';

/**
 * How long after a sync Argo CD must have looked at a member for its health to count while it is OutOfSync. Being
 * Synced proves that Argo CD has seen the new resources; without that, only time does, and its times are whole seconds.
 */
export const VERIFY_AFTER_MS = 2000;

const HEALTH: Record<string, Reason | undefined> = {
  Healthy: undefined,
  Degraded: REASONS.Degraded,
  Progressing: REASONS.Progressing,
  Suspended: REASONS.Suspended,
  Missing: REASONS.Missing,
};

/** Whether a name is of another member of the same rollout. */
export type IsMember = (name: string) => boolean;

/** The member reports revisions that it was not last synced to, or runs something else since a rollback. */
export function isAhead({ lastSync, revisions }: Member): boolean {
  return !lastSync || !!lastSync.rollback || !sameRevisions(revisions, lastSync.revisions);
}

/** A status from before the last sync ended may name revisions older than the ones that it delivered. */
export function isComparedSinceSync({ lastSync, reconciledAt }: Member): boolean {
  return !lastSync || reconciledAt > (lastSync.finishedAt ?? Infinity);
}

/** Whether the status was written late enough after the last sync to describe its outcome. */
export function isVerified({ lastSync, reconciledAt }: Member): boolean {
  return !lastSync || reconciledAt >= (lastSync.finishedAt ?? Infinity) + VERIFY_AFTER_MS;
}

/** Whether a sync is running that could change a workload. A parent that only waits for members does not. */
export function isSyncing({ running }: Member, isMember: IsMember): boolean {
  return !!running && !running.harmless && !(running.awaits.length > 0 && running.awaits.every(isMember));
}

export function healthOf({ health, children }: Member, isMember: IsMember): Reason | undefined {
  // With a health check for Applications, a parent's health is its children's, and they answer for themselves.
  if (children?.onlyHealth && children.names.length > 0 && children.names.every(isMember)) return undefined;
  return Object.hasOwn(HEALTH, health) ? HEALTH[health] : REASONS.HealthUnknown;
}

/**
 * What keeps a member from being Ready on what it has been given, whatever else is held for it.
 * Healthy alone proves little: it outlives a change, an unreachable cluster and a chart that does not render.
 */
export function troubleOf(member: Member, isMember: IsMember): Reason | undefined {
  const { lastSync, running, error } = member;
  if (member.hydrated) return REASONS.Hydrated;
  if (isSyncing(member, isMember)) return running?.blockedByWindow ? REASONS.SyncWindow : REASONS.Syncing;
  if (error && error !== 'SyncError') return because(error, `Argo CD reports a ${error}`);
  if (!member.compared) return REASONS.Comparing;
  if (member.revisions.length === 0) return REASONS.SyncUnknown;
  const ahead = isAhead(member);
  const failed = lastSync?.failed && lastSync.ofLiveSpec;
  if (member.sync === 'Synced') {
    if (ahead && member.reconciledAt < (lastSync?.finishedAt ?? 0)) return REASONS.Comparing;
    // A failed hook leaves the resources Synced, also on later commits that do not touch them.
    return failed && (!ahead || lastSync.appliedAny) ? REASONS.SyncFailed : healthOf(member, isMember);
  }
  // A newer commit may be the fix, which counts as held only once Argo CD has looked at it after the failure.
  if (failed)
    return ahead && member.autoSync && !lastSync.rollback && !isComparedSinceSync(member)
      ? REASONS.Comparing
      : REASONS.SyncFailed;
  if (!member.autoSync) return REASONS.ManualSync;
  if (!lastSync?.ofLiveSpec || !member.syncable)
    return error ? because(error, 'Argo CD will not sync it') : REASONS.OutOfSync;
  // A parent is OutOfSync for as long as its children are held.
  if (!ahead) return member.children?.onlyOnesOutOfSync ? healthOf(member, isMember) : REASONS.OutOfSync;
  return isVerified(member) || running ? healthOf(member, isMember) : REASONS.Comparing;
}

/** Whether `retry.refresh` would move a failing sync on to a newer commit, if the webhook let it. */
export function wantsNewerRetry(member: Member): boolean {
  const { running, retriesLatest, lastSync, revisions } = member;
  const retrying = retriesLatest && !!running?.automated && running.retrying;
  return retrying && !!lastSync?.ofLiveSpec && revisions.length > 0 && isAhead(member);
}

/** Whether Argo CD would sync a commit to the member, or its first deployment, if the webhook let it. */
export function wantsSync(member: Member, isMember: IsMember): boolean {
  if (wantsNewerRetry(member)) return true;
  return (
    member.sync === 'OutOfSync' &&
    member.autoSync &&
    member.syncable &&
    !member.hydrated &&
    member.revisions.length > 0 &&
    !isSyncing(member, isMember) &&
    isAhead(member) &&
    isComparedSinceSync(member)
  );
}

/** What a member holds, going by the member alone. */
export function heldOn(member: Member, isMember: IsMember): Reason | undefined {
  if (member.hold?.active) return REASONS.SpecHeld;
  if (!wantsSync(member, isMember)) return undefined;
  return member.lastSync ? REASONS.CommitHeld : REASONS.FirstSyncHeld;
}
