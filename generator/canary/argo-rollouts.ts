import { ARGO_API_VERSION } from '../../api/names.js';
import type { IgnoreDifference } from '../argo-types.js';
import type { CanaryMetric, CanaryWorkload } from './props.js';
import { analysisInterval, autoscaler, manifest, pods, routing, seconds, timedPauses } from './workload.js';
import type { EngineOutput, Manifest } from './workload.js';

const ISTIO_GROUP = 'networking.istio.io';
const ISTIO = `${ISTIO_GROUP}/v1`;
const ROUTE = 'primary';
const POD_HASH = 'rollouts-pod-template-hash';

interface Strategy extends EngineOutput {
  readonly strategy: object;
}

export function argoRollouts(workload: CanaryWorkload, revision: string): EngineOutput {
  const { name, replicas = 1, autoscaling, blueGreen } = workload;
  const { strategy, manifests, ignoreDifferences } = blueGreen ? switchAtOnce(workload) : shiftByWeight(workload);
  const rollout = manifest(ARGO_API_VERSION, 'Rollout', name, {
    spec: { ...(!autoscaling && { replicas }), ...pods(workload, revision), strategy },
  });
  return {
    manifests: [rollout, ...manifests, analysisTemplate(workload), autoscaler(workload, rollout)].filter(
      (each) => !!each,
    ),
    ignoreDifferences,
  };
}

function shiftByWeight(workload: CanaryWorkload): Strategy {
  const { name, steps = [], splitBy = 'host' } = workload;
  const split = splitBy === 'host' ? byHost(workload) : bySubset(workload);
  const canary = {
    ...split.services,
    trafficRouting: { istio: { virtualService: { name, routes: [ROUTE] }, ...split.istio } },
    steps: steps.flatMap(({ weight, pause }) => [
      { setWeight: weight },
      { pause: pause === 'indefinite' ? {} : { duration: `${seconds(pause)}s` } },
    ]),
    // Until the first weight is set there is no traffic to measure.
    ...(workload.analysis && { analysis: { ...analysisReference(workload), startingStep: 1 } }),
  };
  const [stable, next] = split.destinations;
  const route = [
    { destination: stable, weight: 100 },
    { destination: next, weight: 0 },
  ];
  const weights = `.spec.http[] | select(.name == "${ROUTE}") | .route[].weight`;
  return {
    strategy: { canary },
    manifests: [...split.manifests, virtualService(workload, route)],
    ignoreDifferences: [
      ...split.ignoreDifferences,
      { group: ISTIO_GROUP, kind: 'VirtualService', name, jqPathExpressions: [weights] },
    ],
  };
}

function byHost(workload: CanaryWorkload) {
  const names = [workload.name, `${workload.name}-canary`];
  return {
    services: { stableService: names[0], canaryService: names[1] },
    istio: {},
    destinations: names.map((host) => ({ host })),
    manifests: names.map((name) => service(workload, name)),
    ignoreDifferences: names.map(ignoredSelector),
  };
}

function bySubset(workload: CanaryWorkload) {
  const { name } = workload;
  const subsets = ['stable', 'canary'];
  const rule = manifest(ISTIO, 'DestinationRule', name, {
    spec: { host: name, subsets: subsets.map((subset) => ({ name: subset, labels: { app: name } })) },
  });
  const hashes = `.spec.subsets[].labels["${POD_HASH}"]`;
  return {
    services: {},
    istio: { destinationRule: { name, stableSubsetName: subsets[0], canarySubsetName: subsets[1] } },
    destinations: subsets.map((subset) => ({ host: name, subset })),
    manifests: [service(workload, name), rule],
    ignoreDifferences: [{ group: ISTIO_GROUP, kind: rule.kind, name, jqPathExpressions: [hashes] }],
  };
}

function switchAtOnce(workload: CanaryWorkload): Strategy {
  const { name, hosts, gateways } = workload;
  const names = [name, `${name}-preview`];
  const [preview] = timedPauses(workload);
  const blueGreen = {
    activeService: names[0],
    previewService: names[1],
    autoPromotionEnabled: preview !== undefined,
    ...(preview !== undefined && { autoPromotionSeconds: preview }),
    ...(workload.analysis && { prePromotionAnalysis: analysisReference(workload) }),
  };
  const exposed =
    hosts?.length || gateways?.length ? [virtualService(workload, [{ destination: { host: name } }])] : [];
  return {
    strategy: { blueGreen },
    manifests: [...names.map((each) => service(workload, each)), ...exposed],
    ignoreDifferences: names.map(ignoredSelector),
  };
}

function service({ name: app, port, targetPort = port, portName = 'http' }: CanaryWorkload, name: string): Manifest {
  return manifest('v1', 'Service', name, {
    spec: { selector: { app }, ports: [{ name: portName, port, targetPort }] },
  });
}

function ignoredSelector(name: string): IgnoreDifference {
  return { kind: 'Service', name, jsonPointers: [`/spec/selector/${POD_HASH}`] };
}

function virtualService(workload: CanaryWorkload, route: object[]): Manifest {
  return manifest(ISTIO, 'VirtualService', workload.name, {
    spec: { ...routing(workload), http: [{ name: ROUTE, route }] },
  });
}

function analysisReference({ name }: CanaryWorkload) {
  return {
    templates: [{ templateName: name }],
    args: [{ name: 'pod-hash', valueFrom: { podTemplateHashValue: 'Latest' } }],
  };
}

function analysisTemplate(workload: CanaryWorkload): Manifest | undefined {
  if (!workload.analysis) return undefined;
  const { prometheus: address, metrics, failureLimit = 0 } = workload.analysis;
  const interval = analysisInterval(workload);
  // Analysis beside the steps runs until they end; analysis before a switch must end by itself.
  const count = Math.max(failureLimit + 1, Math.floor((timedPauses(workload)[0] ?? 0) / interval));
  return manifest(ARGO_API_VERSION, 'AnalysisTemplate', workload.name, {
    spec: {
      args: [{ name: 'pod-hash' }],
      metrics: metrics.map((metric) => ({
        name: metric.name,
        initialDelay: `${interval}s`,
        interval: `${interval}s`,
        ...(workload.blueGreen && { count }),
        failureLimit,
        successCondition: successCondition(metric),
        provider: { prometheus: { address, query: metric.query.replaceAll('$podHash', '{{args.pod-hash}}') } },
      })),
    },
  });
}

/** Stated as what passes, since NaN and an empty answer get past any statement of what fails. */
function successCondition({ min, max }: CanaryMetric): string {
  const bounds = [...(min === undefined ? [] : [`# >= ${min}`]), ...(max === undefined ? [] : [`# <= ${max}`])];
  return `len(result) > 0 && all(result, {!isInf(#) && ${bounds.join(' && ')}})`;
}
