// The parts of Argo CD's objects that Wavegate reads. Objects keep all their other fields as they pass through.

export interface Source {
  readonly repoURL?: string;
  readonly path?: string;
  readonly chart?: string;
  readonly targetRevision?: string;
}

export interface Destination {
  readonly server?: string;
  readonly name?: string;
  readonly namespace?: string;
}

/** Argo CD gives one source and revision in one pair of fields, and several in another. */
export interface Sourced {
  readonly source?: Source;
  readonly sources?: readonly Source[];
  readonly revision?: string;
  readonly revisions?: readonly string[];
}

/** The part of a spec that `status.sync.comparedTo` repeats. */
export interface Compared extends Pick<Sourced, 'source' | 'sources'> {
  readonly destination?: Destination;
  readonly ignoreDifferences?: readonly unknown[];
}

export interface Retry {
  readonly limit?: number;
  readonly refresh?: boolean;
}

export interface Spec extends Compared {
  readonly project?: string;
  readonly revisionHistoryLimit?: number;
  readonly sourceHydrator?: unknown;
  readonly syncPolicy?: {
    readonly automated?: {
      readonly enabled?: boolean;
      readonly prune?: boolean;
      readonly selfHeal?: boolean;
      readonly allowEmpty?: boolean;
    } | null;
    readonly syncOptions?: readonly string[];
    readonly retry?: Retry;
  };
}

export interface SyncOperation extends Sourced {
  readonly prune?: boolean;
  readonly dryRun?: boolean;
  readonly syncOptions?: readonly string[];
  readonly syncStrategy?: object;
  readonly resources?: readonly ManagedResource[];
}

export interface Operation {
  readonly sync?: SyncOperation;
  readonly initiatedBy?: { readonly username?: string; readonly automated?: boolean };
  readonly info?: readonly { readonly name: string; readonly value: string }[];
  readonly retry?: Retry;
}

export interface ManagedResource {
  readonly group?: string;
  readonly kind?: string;
  readonly namespace?: string;
  readonly name?: string;
  readonly status?: string;
  readonly hookType?: string;
  readonly hookPhase?: string;
  readonly requiresPruning?: boolean;
}

export interface OperationState {
  readonly operation?: Operation;
  readonly phase?: string;
  readonly message?: string;
  readonly startedAt?: string;
  readonly finishedAt?: string;
  readonly retryCount?: number;
  readonly syncResult?: Sourced & { readonly resources?: readonly ManagedResource[] };
}

export interface StatusCondition {
  readonly type: string;
  readonly status?: string;
  readonly message?: string;
}

export interface Status {
  readonly sync?: Pick<Sourced, 'revision' | 'revisions'> & {
    readonly status?: string;
    readonly comparedTo?: Compared;
  };
  readonly health?: { readonly status?: string; readonly lastTransitionTime?: string };
  readonly conditions?: readonly StatusCondition[];
  readonly resources?: readonly ManagedResource[];
  readonly history?: readonly (Sourced & { readonly deployStartedAt?: string; readonly deployedAt?: string })[];
  readonly reconciledAt?: string;
  readonly operationState?: OperationState;
}

export interface FieldSet {
  readonly [field: string]: FieldSet;
}

export interface ManagedFieldsEntry {
  readonly manager?: string;
  readonly operation?: string;
  readonly apiVersion?: string;
  readonly time?: string;
  readonly fieldsType?: string;
  readonly fieldsV1?: FieldSet;
}

export interface Metadata {
  readonly name: string;
  readonly namespace: string;
  readonly uid: string;
  readonly resourceVersion: string;
  readonly creationTimestamp?: string;
  readonly deletionTimestamp?: string;
  readonly labels?: Readonly<Record<string, string>>;
  readonly annotations?: Readonly<Record<string, string>>;
  readonly ownerReferences?: readonly { readonly kind: string; readonly name: string; readonly uid?: string }[];
  readonly managedFields?: readonly ManagedFieldsEntry[];
}

export interface Application {
  readonly metadata: Metadata;
  readonly spec: Spec;
  readonly operation?: Operation;
  readonly status?: Status;
}

export interface ApplicationSet {
  readonly metadata: Metadata;
  readonly spec: {
    readonly generators?: readonly unknown[];
    readonly syncPolicy?: { readonly applicationsSync?: string };
    readonly preservedFields?: { readonly annotations?: readonly string[] };
    readonly strategy?: { readonly type?: string };
  };
  readonly status?: { readonly conditions?: readonly StatusCondition[] };
}

/** Asks Argo CD to compare an Application with its source again. Argo CD removes it when it has. */
export const REFRESH_ANNOTATION = 'argocd.argoproj.io/refresh';

/** A copy of an Application with some annotations set, and those given as undefined removed. */
export function annotate(app: Application, changes: Record<string, string | undefined>): Application {
  const entries = Object.entries({ ...app.metadata.annotations, ...changes }).filter(
    (entry): entry is [string, string] => entry[1] !== undefined,
  );
  return {
    ...app,
    metadata: { ...app.metadata, annotations: entries.length ? Object.fromEntries(entries) : undefined },
  };
}
