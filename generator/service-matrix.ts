import { Construct } from 'constructs';
import { ApplicationSet, type ApplicationSetProps } from './application-set.js';
import type { NestedGenerator } from './argo-types.js';
import { WaveRollout, type WaveRolloutProps } from './wave-rollout.js';

/** One service's parameters. `service` is its name; the cluster generator has taken `name`. */
export interface ServiceElement {
  readonly service: string;
  readonly [parameter: string]: unknown;
}

export interface ServiceMatrixProps extends Omit<ApplicationSetProps, 'generators' | 'rollout'> {
  /** Names, or elements with further parameters. The template reads the name as `param('service')`. */
  readonly services: readonly (string | ServiceElement)[];
  /** The generator that yields the clusters, usually `{ clusters: { selector } }` or a list. */
  readonly clusters: NestedGenerator;
  /** The spec of every service's rollout, or a function that gives each its own. */
  readonly rollout: WaveRolloutProps | ((service: string) => WaveRolloutProps);
}

/**
 * Every service on every cluster. Each service has its own WaveRollout and ApplicationSet, both named `<id>-<service>`:
 * an ApplicationSet reports one error for all its Applications, so in a shared one a broken service would hold up all.
 */
export class ServiceMatrix extends Construct {
  readonly rollouts = new Map<string, WaveRollout>();
  readonly applicationSets = new Map<string, ApplicationSet>();

  constructor(scope: Construct, id: string, { services, clusters, rollout, metadata, ...props }: ServiceMatrixProps) {
    super(scope, id);
    for (const entry of services) {
      const element = typeof entry === 'string' ? { service: entry } : entry;
      const name = `${metadata?.name ?? id}-${element.service}`;
      const service = new Construct(this, element.service);
      const spec = typeof rollout === 'function' ? rollout(element.service) : rollout;
      const own = new WaveRollout(service, name, {
        ...spec,
        metadata: { namespace: metadata?.namespace, ...spec.metadata, name },
      });
      const set = new ApplicationSet(service, name, {
        ...props,
        metadata: { ...metadata, name },
        rollout: own,
        generators: [{ matrix: { generators: [{ list: { elements: [element] } }, clusters] } }],
      });
      this.rollouts.set(element.service, own);
      this.applicationSets.set(element.service, set);
    }
  }
}
