import { LABELS } from '../../api/install.js';
import { SYNC_WAVE_ANNOTATION, SYNC_WAVES } from '../sync-waves.js';

/** Leave `namespace` out for a cluster-wide object. */
export function metadata(stage: 'setup' | 'workload', name: string, namespace?: string) {
  return { name, namespace, labels: LABELS, annotations: { [SYNC_WAVE_ANNOTATION]: String(SYNC_WAVES[stage]) } };
}
