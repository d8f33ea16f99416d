/** Why something waits. The same reasons feed `status`, `why`, Events and the dashboard. */
export interface Reason {
  readonly reason: string;
  readonly message: string;
}

const MESSAGES = {
  SpecHeld: 'a change to its spec is held',
  CommitHeld: 'a commit is held, and Argo CD cannot heal drift on it meanwhile',
  FirstSyncHeld: 'its first sync is held',
  Releasing: 'its change has just been released',
  Comparing: 'Argo CD has not yet compared it with its source',
  Syncing: 'a sync is running',
  SyncWindow: 'a sync window forbids automated syncs',
  ManualSync: 'it has no auto-sync, and waits for a manual sync',
  OutOfSync: 'it is OutOfSync',
  SyncUnknown: 'its sync status is Unknown',
  SyncFailed: 'its sync failed',
  Degraded: 'it is Degraded',
  Progressing: 'it is Progressing',
  Suspended: 'it is Suspended',
  Missing: 'its resources are Missing',
  HealthUnknown: 'its health is Unknown',
  Hydrated: 'it uses spec.sourceHydrator, which cannot be ordered; remove that or the rollout label',
  RolledBack: 'it was rolled back',
  Queued: 'a newer change waits for the one under way to finish',
  Discarded: 'its held change was discarded',
} as const;

/** The reasons that need no detail, made once so that planning a large fleet allocates none. */
export const REASONS = Object.fromEntries(
  Object.entries(MESSAGES).map(([reason, message]) => [reason, { reason, message }]),
) as Record<keyof typeof MESSAGES, Reason>;

export const because = (reason: string, message: string): Reason => ({ reason, message });

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

/** Names one of several members, and counts the rest. */
export function naming(members: readonly { readonly name: string }[]): string {
  return `${members[0]?.name}${members.length > 1 ? ` and ${members.length - 1} more` : ''}`;
}

export function noRollout(name: string, shard?: string): Reason {
  return because(
    'NoRollout',
    `there is no WaveRollout ${name} in its namespace${shard ? ` and in shard ${shard}` : ''}`,
  );
}
