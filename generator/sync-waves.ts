/** Argo CD's own ordering of the objects in one Application. It has nothing to do with a rollout's waves. */
export const SYNC_WAVE_ANNOTATION = 'argocd.argoproj.io/sync-wave';

/** Both come before Applications, at the default of 0. The install puts the WaveRollout CRD at -2. */
export const SYNC_WAVES = { project: -2, rollout: -1 } as const;
