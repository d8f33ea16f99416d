import { createHash } from 'node:crypto';
import { DEFAULT_NAMESPACE, ROLLOUT_LABEL, WAVE_LABEL } from '../../api/names.js';
import type { Manifest } from '../../lab/api.js';

const REVISION = createHash('sha1').update('revision').digest('hex');
const KINDS = ['ServiceAccount', 'Secret', 'ConfigMap', 'Service', 'Deployment', 'Ingress', 'PodDisruptionBudget'];
const HISTORY = 3;

export interface Member {
  name: string;
  rollout: string;
  wave: number;
}

/** Argo CD's times are whole seconds. */
export const timestamp = (ago = 0): string => new Date(Date.now() - ago).toISOString().replace(/\.\d+/, '');

const destinationOf = (name: string) => ({ server: 'https://kubernetes.default.svc', namespace: name });

export function sourceOf(name: string, tag: string) {
  const settings = Array.from({ length: 12 }, (_, i) => `  SETTING_${i}: https://service-${i}.${name}.example.com\n`);
  return {
    repoURL: 'https://git.example.com/platform/gitops.git',
    path: 'charts/web',
    targetRevision: 'main',
    helm: { parameters: [{ name: 'image.tag', value: tag }], values: `env:\n${settings.join('')}` },
  };
}

/** The status that Argo CD leaves after syncing a member to a tag. */
export function statusOf(name: string, tag: string, health: string, ago = 0) {
  const [source, at] = [sourceOf(name, tag), timestamp(ago)];
  const resources = KINDS.map((kind) => ({ version: 'v1', kind, namespace: name, name: 'web', status: 'Synced' }));
  const results = resources.map((each) => ({
    ...each,
    group: '',
    hookPhase: 'Running',
    message: `${each.kind}/web configured`,
  }));
  return {
    reconciledAt: at,
    sourceType: 'Helm',
    health: { status: health, lastTransitionTime: at },
    sync: { status: 'Synced', revision: REVISION, comparedTo: { source, destination: destinationOf(name) } },
    resources,
    history: Array.from({ length: HISTORY }, (_, id) => {
      const deployedAt = timestamp(ago + (HISTORY - 1 - id) * 86_400_000);
      return { id, revision: REVISION, source, deployStartedAt: deployedAt, deployedAt };
    }),
    operationState: {
      operation: { sync: { revision: REVISION, prune: true }, initiatedBy: { automated: true }, retry: { limit: 5 } },
      phase: 'Succeeded',
      message: 'successfully synced (all tasks run)',
      startedAt: at,
      finishedAt: at,
      syncResult: { revision: REVISION, source, resources: results },
    },
  };
}

/** A member that has been deployed for a while. As stored, it is about 10 kB. */
export function applicationOf({ name, rollout, wave }: Member, fleet: string): Manifest {
  return {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Application',
    metadata: {
      name,
      namespace: DEFAULT_NAMESPACE,
      labels: { [ROLLOUT_LABEL]: rollout, [WAVE_LABEL]: `w${wave}`, fleet },
      // Keeps a real Argo CD away, where the lab has one.
      annotations: { 'argocd.argoproj.io/skip-reconcile': 'true' },
    },
    spec: {
      project: 'default',
      source: sourceOf(name, 'v0'),
      destination: destinationOf(name),
      syncPolicy: { automated: { prune: true, selfHeal: true } },
    },
    status: statusOf(name, 'v0', 'Healthy', 3_600_000),
  };
}
