import type { ApiObjectMetadata } from 'cdk8s';
import type { Construct } from 'constructs';
import { applicationSpec, type ApplicationSpecProps, combinationMistakes, hasSource } from './application-spec.js';
import type { ApplicationSpec } from './argo-types.js';
import { fieldMistakes } from './field-check.js';
import { withNullsKept } from './helm-values.js';
import { type KnownApplication, Member, type MemberProps } from './member.js';
import type { ResourceProps } from './resource.js';

const RESOURCES_FINALIZER = 'resources-finalizer.argocd.argoproj.io';

export interface ApplicationProps extends ResourceProps, MemberProps, ApplicationSpecProps {}

/** An Argo CD Application. Deleting it deletes its resources, unless `metadata.finalizers` is `[]`. */
export class Application extends Member {
  protected readonly specProps: ApplicationSpecProps;
  /** Without those that come from its chart, which are defaults. */
  readonly #ownLabels?: Record<string, string>;

  constructor(scope: Construct, id: string, { metadata, rollout, wave, ...spec }: ApplicationProps) {
    const finalizers = metadata?.finalizers ?? [RESOURCES_FINALIZER];
    super(scope, id, 'Application', { rollout, wave }, { ...metadata, finalizers });
    this.specProps = spec;
    this.#ownLabels = metadata?.labels;
  }

  /** @internal */
  knownApplications(): KnownApplication[] {
    return [{ name: this.name, labels: this.renderMetadata().labels ?? {} }];
  }

  protected override renderMetadata(): ApiObjectMetadata {
    const metadata = super.renderMetadata();
    const labels = { ...metadata.labels, ...this.memberLabels() };
    return Object.keys(labels).length > 0 ? { ...metadata, labels } : metadata;
  }

  protected fullSpec(): ApplicationSpec {
    return applicationSpec(this.specProps, this.additions);
  }

  protected renderSpec(mistakes: string[]) {
    const spec = this.resolved(this.fullSpec());
    mistakes.push(
      ...fieldMistakes('Application', spec),
      ...combinationMistakes(spec),
      ...this.labelMistakes(this.#ownLabels),
    );
    if (!hasSource(spec)) mistakes.push('an Application needs something to deploy: give it source or sources');
    return mistakes.length > 0 ? spec : withNullsKept(spec, mistakes);
  }
}
