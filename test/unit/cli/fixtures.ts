import { HOLD_ANNOTATION, ROLLOUT_LABEL, WAVE_LABEL } from '../../../api/names.js';
import type { RolloutObject, RolloutStatus, WaveStatus } from '../../../api/rollout-status.js';
import { diff } from '../../../webhook/admission/edits.js';
import { encodeRecord, type Part } from '../../../webhook/admission/record.js';
import { annotate, type Application, type Spec, type Status } from '../../../webhook/argo/application.js';

export const NOW = Date.parse('2030-01-01T12:00:00Z');
export const ago = (seconds: number) => new Date(NOW - seconds * 1000).toISOString();
export const [OLD, NEW] = ['a'.repeat(40), 'b'.repeat(40)];

export function specOf(name: string, values: string): Spec {
  const source = {
    repoURL: 'https://git.example.com/shop.git',
    path: 'chart',
    targetRevision: 'main',
    helm: { values },
  };
  return { project: 'default', source, destination: { namespace: name }, syncPolicy: { automated: {} } };
}

/** A member that is Ready on OLD, unless the status says otherwise. */
export function memberOf(name: string, wave: string, status: Status = {}, values = 'tag: v1\n'): Application {
  const spec = specOf(name, values);
  return {
    metadata: {
      name,
      namespace: 'argocd',
      uid: name,
      resourceVersion: '1',
      labels: { [ROLLOUT_LABEL]: 'web', [WAVE_LABEL]: wave },
    },
    spec,
    status: {
      health: { status: 'Healthy' },
      reconciledAt: ago(10),
      history: [{ source: spec.source, revision: OLD, deployStartedAt: ago(600) }],
      ...status,
      sync: { status: 'Synced', revision: OLD, comparedTo: spec, ...status.sync },
    },
  };
}

export const BEHIND: Status = {
  sync: { status: 'OutOfSync', revision: NEW },
  resources: [{ kind: 'Deployment', status: 'OutOfSync' }],
};

export const partFor = (app: Application, values: string, flags: Partial<Part> = {}): Part => ({
  writer: 'kubectl',
  ownership: [],
  edits: diff(app.spec, specOf(app.metadata.name, values)),
  ...flags,
});

export function holding(app: Application, values = 'tag: v2\n', flags: Partial<Part> = {}): Application {
  return annotate(app, { [HOLD_ANNOTATION]: encodeRecord({ parts: [partFor(app, values, flags)] }, app) });
}

export function waveStatus(name: string, fields: Partial<WaveStatus> = {}): WaveStatus {
  return { name, phase: 'Ready', members: 1, ready: 1, held: 0, updating: 0, failed: 0, excluded: 0, ...fields };
}

export function rolloutWith(status: RolloutStatus = {}): RolloutObject {
  return {
    metadata: { name: 'web', namespace: 'argocd', uid: 'web', resourceVersion: '1', generation: 1 },
    spec: { waves: [{ name: 'canary' }, { name: 'prod' }] },
    status: {
      observedGeneration: 1,
      phase: 'Progressing',
      since: ago(90),
      waves: [waveStatus('canary'), waveStatus('prod')],
      ...status,
    },
  };
}
