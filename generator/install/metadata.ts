import { LABELS } from '../../api/install.js';

/**
 * Argo CD's sync waves. Both come before the default, 0, so that Applications in the same sync meet a webhook that is
 * ready. A pod is not ready until it has found its webhook configuration, so that cannot come after the Deployment.
 */
const SYNC_WAVES = { setup: '-2', workload: '-1' };

/** Leave `namespace` out for a cluster-wide object. */
export function metadata(stage: keyof typeof SYNC_WAVES, name: string, namespace?: string) {
  return { name, namespace, labels: LABELS, annotations: { 'argocd.argoproj.io/sync-wave': SYNC_WAVES[stage] } };
}
