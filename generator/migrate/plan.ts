import { createHash } from 'node:crypto';
import { API_VERSION, LAST_APPLIED, ROLLOUT_LABEL } from '../../api/names.js';
import { labelValue, rolloutSpec, type RolloutSpec } from '../../api/rollout-spec.js';
import { SYNC_WAVE_ANNOTATION } from '../sync-waves.js';
import { error, warning, type Finding, type Path } from './finding.js';
import { autoSyncDisabled, hazards } from './hazards.js';
import { rollingSyncSet, STEPS, STRATEGY, type RollingSyncSet } from './rolling-sync.js';
import { wavesOf } from './waves.js';

/** A field to set, or to remove when it has no value. */
export interface Edit {
  readonly path: readonly string[];
  readonly value?: unknown;
}

export interface Plan {
  readonly findings: readonly Finding[];
  /** Absent when the ApplicationSet stays as it is. */
  readonly change?: { readonly edits: readonly Edit[]; readonly rollout: ReturnType<typeof waveRollout> };
}

const AUTOMATED = ['spec', 'template', 'spec', 'syncPolicy', 'automated'];

/** What it takes to move one RollingSync ApplicationSet to Wavegate. */
export function planMigration(manifest: unknown): Plan {
  const parsed = rollingSyncSet.safeParse(manifest);
  if (!parsed.success) {
    const findings = parsed.error.issues.map((issue) => {
      const path = [...issue.path, ...(issue.code === 'unrecognized_keys' ? issue.keys.slice(0, 1) : [])] as Path;
      return error(path, `${path.join('.')}: ${issue.message}`);
    });
    return { findings };
  }
  const set = parsed.data;
  const { rollingSync, deletionOrder } = set.spec.strategy;
  if (!rollingSync?.steps?.length) {
    return { findings: [warning(STRATEGY, 'RollingSync with no steps orders nothing, so this is left as it is')] };
  }

  const { waves, findings } = wavesOf(rollingSync.steps);
  const spec: RolloutSpec = {
    // RollingSync passes over a step that matches nothing.
    defaults: { allowEmpty: true },
    ...(deletionOrder?.toLowerCase() === 'reverse' && { deletionOrder: 'Reverse' }),
    waves,
  };
  for (const { path, message } of rolloutSpec.safeParse(spec).error?.issues ?? []) {
    findings.push(error([...STEPS, ...path.slice(1, 2)] as Path, `a WaveRollout's ${path.join('.')}: ${message}`));
  }
  if (deletionOrder && !/^(reverse|allatonce)$/i.test(deletionOrder)) {
    findings.push(warning([...STRATEGY, 'deletionOrder'], `RollingSync reads ${deletionOrder} as AllAtOnce`));
  }
  findings.push(...hazards(set));
  if (findings.some(({ severity }) => severity === 'error')) return { findings };

  const rollout = waveRollout(set, spec);
  const label = { path: ['spec', 'template', 'metadata', 'labels', ROLLOUT_LABEL], value: rollout.metadata.name };
  return { findings, change: { rollout, edits: [label, ...autoSync(set), strategy(set), ...serverFields(set)] } };
}

function waveRollout({ metadata }: RollingSyncSet, spec: RolloutSpec) {
  const syncWave = metadata.annotations?.[SYNC_WAVE_ANNOTATION];
  return {
    apiVersion: API_VERSION,
    kind: 'WaveRollout',
    metadata: {
      name: rolloutName(metadata.name),
      ...(metadata.namespace && { namespace: metadata.namespace }),
      ...(syncWave !== undefined && { annotations: { [SYNC_WAVE_ANNOTATION]: syncWave } }),
    },
    spec,
  };
}

/** An ApplicationSet's name may be longer than a label value. */
function rolloutName(name: string): string {
  if (labelValue.safeParse(name).success) return name;
  const digest = createHash('sha256').update(name).digest('hex').slice(0, 8);
  return `${name.slice(0, 54).replace(/[-.]+$/, '')}-${digest}`;
}

/** RollingSync prunes only where the template both enables auto-sync and asks for it. */
function autoSync({ spec: { template } }: RollingSyncSet): Edit[] {
  const automated = template.spec?.syncPolicy?.automated;
  if (!automated) return [{ path: AUTOMATED, value: {} }];
  if (!autoSyncDisabled(template)) return [];
  const enable = { path: [...AUTOMATED, 'enabled'], value: true };
  return automated.prune ? [enable, { path: [...AUTOMATED, 'prune'], value: false }] : [enable];
}

/** `kubectl apply` removes only what it applied before, so an export with no such record must say the opposite. */
function strategy({ metadata }: RollingSyncSet): Edit {
  const removable = !metadata.uid || metadata.annotations?.[LAST_APPLIED] !== undefined;
  return removable ? { path: STRATEGY } : { path: STRATEGY, value: { type: 'AllAtOnce' } };
}

/** What `kubectl get` adds. A stale resourceVersion would make the apply fail. */
function serverFields({ metadata }: RollingSyncSet): Edit[] {
  const fields = ['uid', 'resourceVersion', 'generation', 'creationTimestamp', 'managedFields'];
  const alone = Object.keys(metadata.annotations ?? {}).join() === LAST_APPLIED;
  return [
    ...fields.map((field) => ({ path: ['metadata', field] })),
    { path: alone ? ['metadata', 'annotations'] : ['metadata', 'annotations', LAST_APPLIED] },
    { path: ['status'] },
  ];
}
