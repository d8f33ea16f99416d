import type { z } from 'zod';
import type { RolloutSpec } from '../../api/rollout-spec.js';
import type { rolloutStatus } from '../../api/rollout-status.js';
import type { Manifest } from '../../lab/api.js';

/** The fields that tests often read are typed. Any other can be set, and matched with `toMatchObject`. */
type Open<T> = T & Record<string, unknown>;

export type Source = Open<{ repoURL: string; path?: string; targetRevision?: string }>;

export type ApplicationSpec = Open<{
  project: string;
  source?: Source;
  sources?: Source[];
  destination: { server?: string; name?: string; namespace?: string };
  syncPolicy?: Open<{ automated?: Open<{ prune?: boolean; selfHeal?: boolean }>; syncOptions?: string[] }>;
}>;

export interface Application extends Manifest {
  spec: ApplicationSpec;
  operation?: Record<string, unknown>;
  status?: Open<{
    sync?: Open<{ status: string; revision?: string; revisions?: string[] }>;
    health?: Open<{ status?: string }>;
    operationState?: Open<{ phase: string; message?: string; syncResult?: Open<{ revision?: string }> }>;
    conditions?: { type: string; message: string }[];
    history?: Open<{ revision?: string }>[];
  }>;
}

export interface ApplicationSet extends Manifest {
  spec: Open<{ generators: object[]; template: { metadata: Manifest['metadata']; spec: ApplicationSpec } }>;
  status?: Open<{ conditions?: { type: string; status: string; message: string }[] }>;
}

export interface WaveRollout extends Manifest {
  spec: RolloutSpec;
  status?: z.infer<typeof rolloutStatus>;
}

export interface KubeEvent extends Manifest {
  type: string;
  reason: string;
  message: string;
  count?: number;
  involvedObject: { kind: string; name: string; namespace?: string };
  source?: { component?: string };
}
