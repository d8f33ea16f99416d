/** Argo CD's own ordering of the objects in one Application. It has nothing to do with a rollout's waves. */
export const SYNC_WAVE_ANNOTATION = 'argocd.argoproj.io/sync-wave';

/** All are before the default of 0, with room between them for a user's own objects. */
export const SYNC_WAVES = { project: -30, install: -20, rollout: -10 } as const;
