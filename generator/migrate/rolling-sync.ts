import { z } from 'zod';

const automated = z.object({ enabled: z.boolean().nullish(), prune: z.boolean().nullish() });

export const template = z.object({
  metadata: z.object({ labels: z.record(z.string(), z.unknown()).nullish() }).nullish(),
  spec: z.object({ syncPolicy: z.object({ automated: automated.nullish() }).nullish() }).nullish(),
});

// Strict, because a misspelt key would turn a step into one that takes every Application.
const step = z.strictObject({
  matchExpressions: z
    .array(z.strictObject({ key: z.string(), operator: z.string(), values: z.array(z.string()).nullish() }))
    .nullish(),
  maxUpdate: z.union([z.int(), z.string()], 'must be a whole number or a percentage').nullish(),
});

/** The fields of an ApplicationSet that bear on its migration. */
export const rollingSyncSet = z.object({
  metadata: z.object({
    name: z.string().regex(/^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$/, 'not a valid Kubernetes name'),
    namespace: z.string().nullish(),
    uid: z.string().nullish(),
    annotations: z.record(z.string(), z.unknown()).nullish(),
  }),
  spec: z.object({
    generators: z.unknown().optional(),
    template,
    templatePatch: z.string().nullish(),
    syncPolicy: z.object({ applicationsSync: z.string().nullish() }).nullish(),
    ignoreApplicationDifferences: z
      .array(
        z.object({ jsonPointers: z.array(z.string()).nullish(), jqPathExpressions: z.array(z.string()).nullish() }),
      )
      .nullish(),
    strategy: z.strictObject({
      type: z.literal('RollingSync'),
      deletionOrder: z.string().nullish(),
      rollingSync: z.strictObject({ steps: z.array(step).nullish() }).nullish(),
    }),
  }),
});

export type RollingSyncSet = z.infer<typeof rollingSyncSet>;
export type Step = z.infer<typeof step>;
export type Template = z.infer<typeof template>;

export const STRATEGY = ['spec', 'strategy'] as const;
export const STEPS = [...STRATEGY, 'rollingSync', 'steps'] as const;
