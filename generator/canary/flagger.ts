import { promotionJob } from './promotion-job.js';
import type { CanaryWorkload } from './props.js';
import {
  analysisInterval,
  autoscaler,
  manifest,
  pausesOf,
  pods,
  referenceTo,
  routing,
  timedPauses,
} from './workload.js';
import type { EngineOutput } from './workload.js';

const FLAGGER = 'flagger.app/v1beta1';

/** Flagger writes the Services, the VirtualService and the DestinationRules itself, from the Canary. */
export function flagger(workload: CanaryWorkload, revision: string): EngineOutput {
  const { name, port, targetPort = port, portName = 'http', analysis } = workload;
  const deployment = manifest('apps/v1', 'Deployment', name, { spec: pods(workload, revision) });
  const scaler = autoscaler(workload, deployment);
  const checks = metricChecks(workload);
  const canary = manifest(FLAGGER, 'Canary', name, {
    spec: {
      provider: 'istio',
      targetRef: referenceTo(deployment),
      ...(scaler && { autoscalerRef: referenceTo(scaler) }),
      service: { port, targetPort, portName, ...routing(workload) },
      analysis: {
        ...schedule(workload),
        // Flagger aborts on reaching this count, not on passing it.
        threshold: (analysis?.failureLimit ?? 0) + 1,
        ...(analysis && { metrics: checks.map(({ metric }) => metric) }),
        ...(pausesOf(workload).includes('indefinite') && { webhooks: gate(workload) }),
      },
    },
  });
  const templates = checks.map(({ template }) => template);
  return {
    manifests: [deployment, canary, scaler, ...templates, ...promotionJob(workload, revision)].filter((each) => !!each),
    ignoreDifferences: [{ group: 'apps', kind: 'Deployment', name, jsonPointers: ['/spec/replicas'] }],
  };
}

/** Flagger has one clock: on each tick it measures, then takes the next step. */
function schedule(workload: CanaryWorkload) {
  const [pause] = timedPauses(workload);
  const interval = analysisInterval(workload);
  if (workload.blueGreen) {
    const tick = Math.min(interval, pause ?? interval);
    return { interval: `${tick}s`, iterations: Math.ceil((pause ?? tick) / tick) };
  }
  return { interval: `${pause ?? interval}s`, stepWeights: workload.steps?.map(({ weight }) => weight) };
}

/** The gate is closed again after each run, so that opening it promotes one version only. */
function gate({ gateUrl = '' }: CanaryWorkload) {
  const base = gateUrl.replace(/\/$/, '');
  return [
    { name: 'wait-for-gate', type: 'confirm-promotion', url: `${base}/gate/check` },
    { name: 'close-gate', type: 'post-rollout', url: `${base}/gate/close` },
  ];
}

/** Flagger reads only the last series of an answer, so each bound gets a query for the series that is worst for it. */
function metricChecks({ name: workload, analysis }: CanaryWorkload) {
  return (analysis?.metrics ?? []).flatMap((each) =>
    (['min', 'max'] as const)
      .filter((bound) => each[bound] !== undefined)
      .map((bound) => {
        const name = `${workload}-${each.name}-${bound}`;
        // min and max pass over NaN; the sum brings it back, and turns infinity into NaN, which Flagger fails.
        const query = `${bound}(${each.query}) + 0 * sum(${each.query})`;
        const provider = { type: 'prometheus', address: analysis?.prometheus };
        return {
          template: manifest(FLAGGER, 'MetricTemplate', name, { spec: { provider, query } }),
          metric: { name, templateRef: { name }, thresholdRange: { [bound]: each[bound] } },
        };
      }),
  );
}
