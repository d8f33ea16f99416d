import { ARGO_GROUP } from '../../api/names.js';
import type { Application, ManagedResource, Metadata } from './application.js';
import { comparedText, digestOf, revisionsOf, sameRevisions, sameSources, sourcesOf } from './spec.js';
import { isFinished } from './syncs.js';

const TRACKING_ANNOTATION = 'argocd.argoproj.io/tracking-id';
export const DEFAULT_TRACKING_LABEL = 'app.kubernetes.io/instance';

/** What an object says of who writes it. */
export interface OwnerMarks {
  readonly namespace: string;
  readonly labels: Readonly<Record<string, string>>;
  readonly set?: string;
  /** The parent that Argo CD's tracking annotation names. */
  readonly trackedBy?: string;
}

export interface ObjectKey {
  readonly kind: 'Application' | 'ApplicationSet';
  readonly namespace: string;
  readonly name: string;
}

export const keyText = ({ kind, namespace, name }: ManagedResource): string => `${kind} ${namespace}/${name}`;

export function ownerMarks({ name, namespace, labels = {}, annotations, ownerReferences }: Metadata): OwnerMarks {
  const set = ownerReferences?.find(({ kind }) => kind === 'ApplicationSet')?.name;
  const tracking = annotations?.[TRACKING_ANNOTATION];
  // The annotation also names its object. On a copy under another name it means nothing to Argo CD.
  return { namespace, labels, set, trackedBy: tracking?.endsWith(`/${name}`) ? tracking.split(':', 1)[0] : undefined };
}

/** An object's ApplicationSet or parent. Helm sets the tracking label too, so a parent must also list the object. */
export function ownerOf(marks: OwnerMarks, argoNamespace: string, trackingLabel: string): ObjectKey | undefined {
  if (marks.set) return { kind: 'ApplicationSet', namespace: marks.namespace, name: marks.set };
  const [first, second] = (marks.trackedBy ?? marks.labels[trackingLabel])?.split('_') ?? [];
  if (!first) return undefined;
  return { kind: 'Application', namespace: second ? first : argoNamespace, name: second ?? first };
}

export const isChild = ({ group, kind }: ManagedResource): boolean =>
  group === ARGO_GROUP && (kind === 'Application' || kind === 'ApplicationSet');

/** The Applications and ApplicationSets that an owner's status lists. */
export function childrenOf({ status }: Pick<Application, 'status'>): ObjectKey[] {
  return (status?.resources ?? []).filter(isChild).map(({ kind, namespace = '', name = '' }) => ({
    kind: kind === 'Application' ? kind : 'ApplicationSet',
    namespace,
    name,
  }));
}

export const isOutOfSync = ({ status }: ManagedResource): boolean => status === 'OutOfSync';

/** Stands for a parent's sources, and the revisions of them that Argo CD has seen. */
export const basisOf = ({ spec, status }: Application): string =>
  digestOf(`${comparedText(spec)} ${revisionsOf(status?.sync).join()}`);

/** What the parent's latest operation did, if that was to its present sources and revisions. */
export function presentResults({ spec, status }: Application): readonly ManagedResource[] {
  const { operation, syncResult } = status?.operationState ?? {};
  const present =
    syncResult &&
    !operation?.sync?.dryRun &&
    sameRevisions(revisionsOf(syncResult), revisionsOf(status?.sync)) &&
    sameSources(sourcesOf(syncResult), sourcesOf(spec));
  return (present && syncResult.resources) || [];
}

/** The children whose health a running sync waits for, if it waits for nothing else. */
export function awaitedChildren({ status }: Application): readonly ManagedResource[] {
  const state = status?.operationState;
  const running = state?.syncResult?.resources?.filter(({ hookPhase }) => hookPhase === 'Running') ?? [];
  return state && !isFinished(state) && running.every(isChild) ? running : [];
}

/** The children whose bad health ended the parent's latest attempt to sync. */
export function failedChildren({ status }: Application): readonly ManagedResource[] {
  const results = status?.operationState?.syncResult?.resources ?? [];
  return results.filter((each) => isChild(each) && each.status === 'Synced' && each.hookPhase === 'Failed');
}
