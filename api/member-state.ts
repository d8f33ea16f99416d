/** Where a member stands, as the commands and the dashboard show it. */
export type MemberState =
  | 'Ready'
  | 'Held'
  | 'Updating'
  | 'Failed'
  | 'Excluded'
  | 'RolledBack'
  | 'Discarded'
  | 'Unplaced';

/** Held: goes with the wave's next turn. Queued: waits for the change under way. Discarded: does not go. */
export type Fate = 'Held' | 'Queued' | 'Discarded';
