import type { ApiObjectMetadata } from 'cdk8s';
import type { Construct } from 'constructs';
import { ARGO_API_VERSION, ROLLOUT_LABEL, WAVE_LABEL } from '../api/names.js';
import type { SpecAdditions } from './application-spec.js';
import type { IgnoreDifference } from './argo-types.js';
import { throwIfAny } from './mistakes.js';
import { Resource } from './resource.js';
import type { WaveRollout } from './wave-rollout.js';

export interface MemberProps {
  /**
   * The rollout to be a member of. Give a name for one that is defined elsewhere.
   * @default - not a member: changes are not held
   */
  readonly rollout?: WaveRollout | string;
  /**
   * A name from the rollout's `waves`, or an integer if it lists none.
   * @default - picked by a wave's selector, or computed from `dependsOn`
   */
  readonly wave?: string | number;
}

/** An Application that will exist, as far as the code tells. What only Argo CD can tell is undefined. */
export interface KnownApplication {
  readonly name: string | undefined;
  readonly labels: Readonly<Record<string, string | undefined>>;
}

/** What Applications and ApplicationSets share: they can join a rollout. */
export abstract class Member extends Resource {
  /** @internal */
  readonly prerequisites = new Set<Member>();
  /** @internal Set before each synth, from `dependsOn`. */
  computedWave: string | undefined;
  /** @internal */
  readonly rollout: WaveRollout | string | undefined;
  readonly #wave: string | undefined;
  protected readonly additions: SpecAdditions = { ignoreDifferences: [], syncOptions: [] };

  protected constructor(scope: Construct, id: string, kind: string, props: MemberProps, metadata?: ApiObjectMetadata) {
    super(scope, id, { apiVersion: ARGO_API_VERSION, kind }, metadata);
    this.rollout = props.rollout;
    this.#wave = props.wave?.toString();
  }

  /** Puts this in a later wave than the others, which must be members of the same rollout. */
  dependsOn(...others: Member[]): this {
    if (!others.every((other) => other instanceof Member))
      throwIfAny(this, [
        'dependsOn() takes Applications and ApplicationSets, each as an argument: pass the constructs',
      ]);
    for (const other of others) this.prerequisites.add(other);
    return this;
  }

  /** Adds to the Application's `ignoreDifferences`. */
  addIgnoreDifferences(...differences: IgnoreDifference[]): void {
    this.additions.ignoreDifferences.push(...differences);
  }

  /** Adds to the Application's `syncPolicy.syncOptions`. */
  addSyncOptions(...options: string[]): void {
    this.additions.syncOptions.push(...options);
  }

  /** @internal */
  abstract knownApplications(): KnownApplication[];

  /** Labels written by hand that `rollout` or `wave` would replace. */
  protected labelMistakes(written: Readonly<Record<string, string>> = {}): string[] {
    return Object.entries(this.memberLabels())
      .filter(([key, value]) => (written[key] ?? value) !== value)
      .map(([key]) => `the label ${key} contradicts ${key === WAVE_LABEL ? 'wave' : 'rollout'}: keep one`);
  }

  protected memberLabels(): Record<string, string> {
    const labels: Record<string, string> = {};
    const wave = this.#wave ?? this.computedWave;
    if (this.rollout !== undefined)
      labels[ROLLOUT_LABEL] = typeof this.rollout === 'string' ? this.rollout : this.rollout.name;
    if (wave !== undefined) labels[WAVE_LABEL] = wave;
    return labels;
  }
}
