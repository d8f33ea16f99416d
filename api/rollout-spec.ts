import { z } from 'zod';
import { DURATION_PATTERN } from './duration.js';

export const MAX_WAVES = 100;

/** A rule across fields, in both of its forms: CEL for the API server, and a function for everything else. */
function rule<S extends z.ZodType>(schema: S, cel: string, holds: (value: z.infer<S>) => boolean, message: string): S {
  return schema.refine(holds, message).meta({ 'x-kubernetes-validations': [{ rule: cel, message }] });
}

/** A list whose items have unique names. */
function namedList<S extends z.ZodType<{ name: string }>>(item: S, most: number) {
  return z
    .array(item)
    .max(most)
    .refine((items) => new Set(items.map(({ name }) => name)).size === items.length, 'names must be unique')
    .meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['name'] });
}

const duration = z.string().min(2).max(32).regex(DURATION_PATTERN, 'write a duration like 30s, 5m or 1h30m');

/** Rollouts and waves are named in label values, so their names follow the same rules. */
export const labelValue = z
  .string()
  .max(63)
  .regex(/^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$/, 'use letters and digits, with - _ or . between them');

/** A whole number from `least`, or a percentage from `least` to 100. */
function countOrPercentage(least: 0 | 1) {
  const percentage = new RegExp(`^(100|[1-9][0-9]|[${least}-9])%$`);
  const message = `must be a whole number from ${least}, or a percentage from ${least}% to 100%`;
  return z.union([z.int().min(least, message), z.string().regex(percentage, message)], message);
}

const requirement = rule(
  z.strictObject({
    key: z.string().min(1).max(317),
    operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist']),
    values: z.array(z.string().max(63)).max(1000).optional(),
  }),
  "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)",
  ({ operator, values = [] }) => (operator === 'In' || operator === 'NotIn') === values.length > 0,
  'In and NotIn need values; Exists and DoesNotExist take none',
);

export const labelSelector = z.strictObject({
  matchLabels: z.record(z.string(), z.string().max(63)).optional(),
  matchExpressions: z.array(requirement).max(32).optional(),
});

const check = rule(
  z.strictObject({
    name: labelValue,
    query: z.string().min(1).max(4096).describe('PromQL. $wave, $rollout and $namespace stand for those names.'),
    min: z.number().optional().describe('The lowest value that passes.'),
    max: z.number().optional().describe('The highest value that passes.'),
    interval: duration.optional().describe('Time between measurements. Default 30s.'),
  }),
  'has(self.min) || has(self.max)',
  ({ min, max }) => min !== undefined || max !== undefined,
  'a check needs min, max or both',
);

const policy = z.strictObject({
  maxUpdate: countOrPercentage(1).optional().describe('Members that may be updating at once. Default: all.'),
  maxFailures: countOrPercentage(0).optional().describe('Members that may fail without halting. Default 0.'),
  deadline: duration.optional().describe('Time that a member has to become Ready before it counts as failed.'),
  soak: duration.optional().describe('Time that the wave must stay Ready, unbroken, before the next goes.'),
  approval: z.boolean().optional().describe("Wait for `wavegate approve` before releasing this wave's changes."),
  checks: namedList(check, 16).optional().describe('Prometheus queries that must pass before the next wave goes.'),
  allowEmpty: z.boolean().optional().describe('Let later waves go while this wave has no members.'),
});

const wave = z.strictObject({
  name: labelValue,
  selector: labelSelector.optional().describe('Picks members that have no wave label. The first match wins.'),
  ...policy.shape,
});

export const rolloutSpec = z.strictObject({
  waves: namedList(wave, MAX_WAVES).optional().describe('The waves in order. Without it, wave labels are integers.'),
  defaults: policy.optional().describe('Applies to each wave that does not set the field itself.'),
  settle: duration.optional().describe('Quiet time after a write that has no owner to ask. Default 30s.'),
  onFailure: z.enum(['Halt', 'Rollback']).optional().describe('What a failed wave causes. Default Halt.'),
  onNewChange: z
    .enum(['Restart', 'Finish'])
    .optional()
    .describe('Whether a newer change replaces the one under way or queues behind it. Default Restart.'),
  dependsOn: z
    .array(labelValue)
    .max(64)
    .optional()
    .describe('WaveRollouts in this namespace that must be Ready first.'),
  deletionOrder: z
    .enum(['AllAtOnce', 'Reverse'])
    .optional()
    .describe('With Reverse, later waves are deleted first. Default AllAtOnce.'),
});

export type LabelSelector = z.infer<typeof labelSelector>;
export type Requirement = z.infer<typeof requirement>;
export type Check = z.infer<typeof check>;
export type WavePolicy = z.infer<typeof policy>;
export type WaveSpec = z.infer<typeof wave>;
export type RolloutSpec = z.infer<typeof rolloutSpec>;
