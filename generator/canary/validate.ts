import { z } from 'zod';
import { DURATION_PATTERN } from '../../api/duration.js';
import type { CanaryWorkload } from './props.js';
import { analysisInterval, pausesOf, timedPauses } from './workload.js';

/** Leaves room in 63 characters for the longest suffix, `-promoted`. */
const MAX_NAME = 54;
/** Flagger raises any shorter interval to this. */
const FLAGGER_MIN_INTERVAL = 10;

const name = z
  .string()
  .max(MAX_NAME)
  .regex(/^[a-z]([-a-z0-9]*[a-z0-9])?$/, 'use lower-case letters, digits and -, starting with a letter');
const isDuration = (text: string) => DURATION_PATTERN.test(text) && /[1-9]/.test(text);
const pause = z.string().refine((text) => text === 'indefinite' || isDuration(text), 'write 30s, 5m or indefinite');
const port = z.int().min(1).max(65_535);
const url = z.url({ protocol: /^https?$/ });
const strings = z.record(z.string(), z.string());

const metric = z
  .strictObject({
    name,
    query: z
      .string()
      .min(1)
      .refine((query) => !query.includes('{{'), 'the engine would read {{ as a template: build the query in code'),
    min: z.number().optional(),
    max: z.number().optional(),
  })
  .refine(({ min, max }) => min !== undefined || max !== undefined, 'give min, max or both')
  .refine(({ min = -Infinity, max = Infinity }) => min <= max, 'min is above max, so nothing can pass');

const shape = z.strictObject({
  engine: z.enum(['argo-rollouts', 'flagger']),
  name,
  namespace: z.string().optional(),
  pod: z.looseObject({ containers: z.array(z.looseObject({ name: z.string(), image: z.string() })).min(1) }),
  podLabels: strings.optional(),
  podAnnotations: strings.optional(),
  port,
  targetPort: port.optional(),
  portName: name.optional(),
  hosts: z.array(z.string()).optional(),
  gateways: z.array(z.string()).optional(),
  replicas: z.int().min(0).optional(),
  autoscaling: z
    .strictObject({ minReplicas: z.int().min(1), maxReplicas: z.int(), cpuUtilization: z.int().min(1).optional() })
    .refine(({ minReplicas, maxReplicas }) => minReplicas <= maxReplicas, 'minReplicas is above maxReplicas')
    .optional(),
  steps: z
    .array(z.strictObject({ weight: z.int().min(1).max(100), pause }))
    .min(1)
    .refine((steps) => steps.every(({ weight }, i) => weight > (steps[i - 1]?.weight ?? 0)), 'weights must rise')
    .optional(),
  blueGreen: z.strictObject({ preview: pause }).optional(),
  analysis: z
    .strictObject({
      prometheus: url,
      metrics: z
        .array(metric)
        .min(1)
        .refine((metrics) => new Set(metrics.map((each) => each.name)).size === metrics.length, 'names must be unique'),
      interval: z.string().refine(isDuration, 'write a duration like 30s or 5m').optional(),
      failureLimit: z.int().min(0).optional(),
    })
    .optional(),
  splitBy: z.enum(['host', 'subset']).optional(),
  gateUrl: url.optional(),
  kubectlImage: z.string().optional(),
});

/** Everything that is wrong with a workload, each with its cure. */
export function mistakesIn(workload: CanaryWorkload): string[] {
  const issues = shape.safeParse(workload).error?.issues;
  if (issues) return issues.map(({ path, message }) => (path.length > 0 ? `${path.join('.')}: ${message}` : message));
  const rules = [...commonRules(workload), ...(workload.engine === 'flagger' ? flaggerRules : rolloutsRules)(workload)];
  return rules.filter(([broken]) => broken).map(([, message]) => message);
}

type Rule = [broken: unknown, message: string];

function commonRules({
  name,
  pod,
  podLabels,
  steps,
  blueGreen,
  replicas,
  autoscaling,
  hosts,
  gateways,
}: CanaryWorkload): Rule[] {
  return [
    [!steps === !blueGreen, 'give either steps or blueGreen'],
    [(podLabels?.app ?? name) !== name, `podLabels.app selects the pods, so it must be ${name}: leave it out`],
    [autoscaling && replicas !== undefined, 'give either replicas or autoscaling'],
    [
      autoscaling && pod.containers.some(({ resources }) => !(resources?.requests?.cpu ?? resources?.limits?.cpu)),
      'autoscaling measures CPU against requests: give every container resources.requests.cpu',
    ],
    [gateways?.some((each) => each !== 'mesh') && !hosts?.length, 'a gateway needs hosts to route'],
    [hosts?.includes('*'), 'Istio does not allow the host * in the mesh: name the hosts'],
  ];
}

function rolloutsRules(workload: CanaryWorkload): Rule[] {
  const { steps, blueGreen, analysis, splitBy, gateUrl, kubectlImage } = workload;
  const paused = timedPauses(workload).reduce((sum, each) => sum + each, 0);
  const needed = analysisInterval(workload) * ((analysis?.failureLimit ?? 0) + 1);
  return [
    [gateUrl ?? kubectlImage, 'gateUrl and kubectlImage are for Flagger: remove them'],
    [blueGreen && splitBy, 'blueGreen splits no traffic: remove splitBy'],
    [
      steps && analysis && !pausesOf(workload).includes('indefinite') && paused <= needed,
      `the steps end after ${paused}s, and the analysis needs over ${needed}s to fail: pause longer, or shorten analysis.interval`,
    ],
  ];
}

function flaggerRules(workload: CanaryWorkload): Rule[] {
  const { steps, analysis, replicas, splitBy, gateUrl } = workload;
  const pauses = pausesOf(workload);
  const timed = timedPauses(workload);
  const interval = analysisInterval(workload);
  const queries = (analysis?.metrics ?? []).map(({ query }) => query);
  return [
    [replicas !== undefined, 'Flagger scales the Deployment itself: give autoscaling instead of replicas'],
    [splitBy, 'Flagger always splits by host: remove splitBy'],
    [new Set(timed).size > 1, 'Flagger steps at one interval: give every timed step the same pause'],
    [
      steps && analysis?.interval && timed.some((each) => each !== interval),
      'Flagger measures once in each step: remove analysis.interval',
    ],
    [Math.min(interval, ...timed) < FLAGGER_MIN_INTERVAL, `Flagger's shortest interval is ${FLAGGER_MIN_INTERVAL}s`],
    [pauses.slice(0, -1).includes('indefinite'), 'under Flagger only the last step can pause indefinitely'],
    [pauses.includes('indefinite') && !gateUrl, "an indefinite pause needs gateUrl, the URL of Flagger's load tester"],
    [gateUrl && !pauses.includes('indefinite'), 'gateUrl has no effect without an indefinite pause'],
    [
      queries.some((query) => query.includes('$podHash')),
      'Flagger has no $podHash: select the canary by workload name',
    ],
    [
      queries.some((query) => query.replace(/"(\\.|[^"\\])*"|'(\\.|[^'\\])*'|`[^`]*`/g, '').includes('#')),
      'Flagger joins the lines of a query, so a # comment would swallow the rest: remove it',
    ],
  ];
}
