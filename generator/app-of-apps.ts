import type { Construct, IConstruct } from 'constructs';
import { Application, type ApplicationProps } from './application.js';
import { applicationSpec } from './application-spec.js';
import type { ApplicationSource, ApplicationSpec } from './argo-types.js';
import { Manifests } from './manifests.js';
import { repositoryOf } from './repository.js';

const backoff = { duration: '5s', factor: 2, maxDuration: '1m' };
/** Auto-sync gives up on a commit after five tries, fewer than a bootstrap may need. `refresh` lets a fix in. */
const RETRY = { limit: -1, refresh: true, backoff };
/** A member's sync is pinned to the commit that was released, so it has to end for a fix to get in. */
const MEMBER_RETRY = { limit: 10, backoff };

export interface AppOfAppsProps extends Omit<ApplicationProps, 'source' | 'sources' | 'sourceHydrator'> {
  /** @default - the fleet's repository and revision. The path is always the parent's own folder. */
  readonly source?: Partial<Omit<ApplicationSource, 'path'>>;
}

/**
 * A parent Application. Every object made in its scope, another parent included, gets a file in its folder.
 * One that is in no other's folder is a root: it has a file to `kubectl apply`, and deleting it deletes nothing else.
 */
export class AppOfApps extends Application {
  /** Where its children are written, within the fleet's output. */
  readonly folder = `apps/${this.name}`;

  constructor(scope: Construct, id: string, props: AppOfAppsProps = {}) {
    const isRoot = !scope.node.scopes.some(hasFolder);
    const metadata = isRoot ? { ...props.metadata, finalizers: props.metadata?.finalizers ?? [] } : props.metadata;
    super(scope, id, { ...props, metadata } as ApplicationProps);
    if (props.source && 'path' in props.source)
      this.node.addValidation({ validate: () => ["a parent's path is its own folder: remove source.path"] });
  }

  protected override fullSpec(): ApplicationSpec {
    const repository = repositoryOf(this, this.node.id);
    const { source, destination, syncPolicy } = this.specProps;
    const own = repository.output(this.folder);
    const spec = {
      ...this.specProps,
      source: {
        ...own,
        ...source,
        repoURL: source?.repoURL ?? own.repoURL,
        targetRevision: source?.targetRevision ?? own.targetRevision,
        path: own.path,
      },
      destination: { namespace: repository.namespace, ...destination },
      syncPolicy: { retry: this.rollout === undefined ? RETRY : MEMBER_RETRY, ...syncPolicy },
    };
    return applicationSpec(spec, this.additions, false);
  }
}

export const hasFolder = (construct: IConstruct) => construct instanceof AppOfApps || construct instanceof Manifests;
