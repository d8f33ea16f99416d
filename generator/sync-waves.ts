/** Argo CD's own ordering of the objects in one Application. It has nothing to do with a rollout's waves. */
export const SYNC_WAVE_ANNOTATION = 'argocd.argoproj.io/sync-wave';

/**
 * All come before Applications, at the default of 0, so that those meet a webhook that is ready. `setup` and `workload`
 * are the install's. A pod is not ready until it has found its webhook configuration, so that cannot come after it.
 */
export const SYNC_WAVES = { project: -2, setup: -2, rollout: -1, workload: -1 } as const;
