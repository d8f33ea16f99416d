import { z } from 'zod';
import { labelSelector, type RolloutSpec } from './rollout-spec.js';

/** The version of the status format. A release reads every version up to its own. */
export const STATUS_FORMAT = 1;
/** The most repository refs that one approval, batch or full promotion pins. Further ones wait for the next. */
export const MAX_PINS = 256;

const time = z.string().meta({ format: 'date-time' });
const count = z.int();
/** A revision for each tracked repository ref, keyed by a hash of the repository and the ref. */
const pins = z.record(z.string(), z.string().max(256));
const reason = { reason: z.string(), message: z.string() };

export const pendingChange = z.object({
  digest: z.string().max(64).describe("A hash of the specs that the members' writers want."),
  revisions: pins.optional(),
});

const grant = pendingChange.extend({ by: z.string(), at: time });
const listedMember = z.object({ name: z.string(), ...reason });

const checkResult = z.object({
  name: z.string(),
  result: z.enum(['Passed', 'Failed', 'Inconclusive']),
  message: z.string(),
  at: time,
});

const waveStatus = z.object({
  name: z.string(),
  phase: z.enum(['Ready', 'Waiting', 'Progressing', 'Soaking', 'NeedsApproval', 'Failed', 'RolledBack']),
  reason: z.string().optional(),
  message: z.string().optional(),
  members: count,
  ready: count,
  held: count,
  updating: count,
  failed: count,
  excluded: count,
  blockers: z.array(listedMember).optional().describe('The first few members that are not Ready.'),
  readySince: time.optional().describe('When the present unbroken run of being Ready began.'),
  soakEndsAt: time.optional(),
  checks: z.array(checkResult).optional(),
  pending: pendingChange.optional().describe('What an approval given now would cover.'),
  approval: grant.optional(),
  promotedAt: time.optional().describe('The soak, checks and unready members that this wave had then are skipped.'),
  goodAt: time.optional().describe('Syncs up to this time passed this wave and all before it.'),
  newestMemberAt: time.optional().describe('Members created later are new to this wave.'),
});

const condition = z.object({
  type: z.string(),
  status: z.enum(['True', 'False']),
  ...reason,
  lastTransitionTime: time,
  observedGeneration: z.int().optional(),
});

const exclusion = z.object({
  selector: labelSelector.optional(),
  app: z.string().optional(),
  reason: z.string(),
  until: time,
  by: z.string(),
});

export const rolloutStatus = z.object({
  formatVersion: z.int().optional(),
  observedGeneration: z.int().optional(),
  phase: z.enum(['Complete', 'Progressing', 'Paused', 'Halted', 'RollingBack', 'RolledBack']).optional(),
  wave: z.string().optional().describe('The first wave that has not passed.'),
  ready: z.string().optional().describe('Ready members out of all members.'),
  reason: z.string().optional(),
  message: z.string().optional(),
  since: time.optional().describe('When the rollout began to wait for this reason.'),
  conditions: z
    .array(condition)
    .meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['type'] })
    .optional(),
  waves: z.array(waveStatus).optional(),
  unplaced: z.object({ members: count, blockers: z.array(listedMember) }).optional(),
  change: z.object({ startedAt: time, progressAt: time }).optional().describe('Present while a change is under way.'),
  previousGoodAt: time.optional().describe('Syncs up to this time came before the latest change.'),
  paused: z.object({ by: z.string(), at: time }).optional(),
  exclusions: z.array(exclusion).optional(),
  promotedApps: z.array(z.object({ name: z.string(), digest: z.string() })).optional(),
  skipped: pendingChange.extend({ waits: z.array(z.string()) }).optional(),
  fullPromotion: grant.optional(),
  batch: pendingChange.extend({ at: time, sealed: z.boolean() }).optional(),
  rollback: z
    .object({
      at: time,
      to: time,
      throughWave: z.string().optional(),
      cause: z.string(),
      rejected: pendingChange.extend({ members: z.string() }).describe('What the writers wanted when it began.'),
      spared: z.array(z.string()).optional(),
    })
    .optional(),
  retriedAt: time.optional(),
  discarding: z.object({ digest: z.string(), app: z.string().optional(), forget: z.boolean().optional() }).optional(),
  restoring: z.boolean().optional(),
  discardedRevisions: z.array(z.string()).optional(),
  commands: z
    .array(z.object({ id: z.string(), verb: z.string(), by: z.string(), ok: z.boolean(), message: z.string() }))
    .optional()
    .describe('The latest steering commands and their results.'),
});

export type RolloutStatus = z.infer<typeof rolloutStatus>;
export type WaveStatus = z.infer<typeof waveStatus>;
export type CheckResult = z.infer<typeof checkResult>;
export type PendingChange = z.infer<typeof pendingChange>;
export type Exclusion = z.infer<typeof exclusion>;
export type Condition = z.infer<typeof condition>;
export type Pins = z.infer<typeof pins>;

/** A WaveRollout as the API server returns it. */
export interface RolloutObject {
  readonly metadata: {
    readonly name: string;
    readonly namespace: string;
    readonly uid: string;
    readonly resourceVersion: string;
    readonly generation?: number;
    readonly creationTimestamp?: string;
    readonly labels?: Readonly<Record<string, string>>;
    readonly annotations?: Readonly<Record<string, string>>;
  };
  readonly spec: RolloutSpec;
  readonly status?: RolloutStatus;
}
