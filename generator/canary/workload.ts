import { parseDuration } from '../../api/duration.js';
import { GROUP } from '../../api/names.js';
import type { IgnoreDifference } from '../argo-types.js';
import type { CanaryWorkload } from './props.js';

/** On a pod template: a digest of the template and of the configuration that it reads. */
export const REVISION_ANNOTATION = `${GROUP}/revision`;

export interface Manifest {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: { readonly name: string; readonly annotations?: Record<string, string> };
  readonly [field: string]: unknown;
}

/** What an engine needs in Git, and which fields of it the engine's controller will change. */
export interface EngineOutput {
  readonly manifests: Manifest[];
  readonly ignoreDifferences: IgnoreDifference[];
}

export const manifest = (apiVersion: string, kind: string, name: string, body: object = {}): Manifest => ({
  apiVersion,
  kind,
  metadata: { name },
  ...body,
});

export const seconds = (duration: string) => Math.ceil(parseDuration(duration) / 1000);

export const analysisInterval = ({ analysis }: CanaryWorkload) => seconds(analysis?.interval ?? '1m');

export const pausesOf = ({ steps = [], blueGreen }: CanaryWorkload) =>
  blueGreen ? [blueGreen.preview] : steps.map(({ pause }) => pause);

/** The lengths, in seconds, of the pauses that end by themselves. */
export const timedPauses = (workload: CanaryWorkload) =>
  pausesOf(workload)
    .filter((pause) => pause !== 'indefinite')
    .map(seconds);

/** The selector and pod template that a Deployment and a Rollout share. Flagger finds pods by `app`. */
export function pods({ name, pod, podLabels, podAnnotations }: CanaryWorkload, revision: string) {
  const metadata = {
    labels: { ...podLabels, app: name },
    annotations: { ...podAnnotations, [REVISION_ANNOTATION]: revision },
  };
  return { selector: { matchLabels: { app: name } }, template: { metadata, spec: pod } };
}

export function routing({ name, hosts = [], gateways = [] }: CanaryWorkload) {
  return {
    hosts: [...new Set([name, ...hosts])],
    ...(gateways.length > 0 && { gateways: [...new Set(['mesh', ...gateways])] }),
  };
}

export const referenceTo = ({ apiVersion, kind, metadata }: Manifest) => ({ apiVersion, kind, name: metadata.name });

export function autoscaler({ name, autoscaling }: CanaryWorkload, target: Manifest): Manifest | undefined {
  if (!autoscaling) return undefined;
  const { minReplicas, maxReplicas, cpuUtilization = 80 } = autoscaling;
  const cpu = { name: 'cpu', target: { type: 'Utilization', averageUtilization: cpuUtilization } };
  return manifest('autoscaling/v2', 'HorizontalPodAutoscaler', name, {
    spec: {
      scaleTargetRef: referenceTo(target),
      minReplicas,
      maxReplicas,
      metrics: [{ type: 'Resource', resource: cpu }],
    },
  });
}
