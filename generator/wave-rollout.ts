import type { Construct } from 'constructs';
import { API_VERSION } from '../api/names.js';
import { type RolloutSpec, rolloutSpec } from '../api/rollout-spec.js';
import { Resource, type ResourceProps } from './resource.js';
import { SYNC_WAVES } from './sync-waves.js';

const TYPE = { apiVersion: API_VERSION, kind: 'WaveRollout', syncWave: SYNC_WAVES.rollout, idPrefix: 'rollout:' };

/** The fields of a WaveRollout's spec. */
export interface WaveRolloutProps extends ResourceProps, Omit<RolloutSpec, 'dependsOn'> {
  /** WaveRollouts that must be Ready first. */
  readonly dependsOn?: readonly (WaveRollout | string)[];
}

/** The order and pace in which a change reaches the Applications that name this rollout. */
export class WaveRollout extends Resource {
  readonly spec: RolloutSpec;

  constructor(scope: Construct, id: string, { metadata, dependsOn, ...spec }: WaveRolloutProps = {}) {
    super(scope, id, TYPE, metadata);
    this.spec = dependsOn
      ? { ...spec, dependsOn: dependsOn.map((other) => (typeof other === 'string' ? other : other.name)) }
      : spec;
  }

  protected renderSpec(mistakes: string[]) {
    const spec = this.resolved(this.spec);
    for (const { path, message } of rolloutSpec.safeParse(spec).error?.issues ?? [])
      mistakes.push(`${['spec', ...path].join('.')}: ${message}`);
    return spec;
  }
}
