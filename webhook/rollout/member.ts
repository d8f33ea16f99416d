import { HOLD_ANNOTATION, PING_ANNOTATION, ROLLOUT_LABEL } from '../../api/names.js';
import { activeParts, readRecord, withParts } from '../admission/record.js';
import { isParent } from '../admission/writer.js';
import {
  REFRESH_ANNOTATION,
  type Application,
  type Destination,
  type ManagedResource,
  type Spec,
} from '../argo/application.js';
import { awaitedChildren, isChild, isOutOfSync, ownerMarks, type OwnerMarks } from '../argo/owners.js';
import { autoSyncs, canonicalText, comparedText, digestOf, revisionsOf, sameSources, sourcesOf } from '../argo/spec.js';
import { deploymentsOf, infoOf, isAutomated, isFinished, lastSyncOf, PROBE_INFO, timeOf } from '../argo/syncs.js';
import { trackOf, type Track } from '../argo/tracks.js';

/** Kinds that have no health, or none that a parent should wait for. */
const INERT_KINDS = new Set(['AppProject', 'ConfigMap', 'Namespace', 'Secret', 'WaveRollout']);

export interface Hold {
  /** There is a change to deliver. */
  readonly active: boolean;
  /** Part of it was written by someone who cannot be asked whether more is coming. */
  readonly direct: boolean;
  /** Part of it was written by a parent. */
  readonly fromParent: boolean;
  readonly discarded: boolean;
  readonly discardedFromOwner: boolean;
  readonly revives: boolean;
  readonly pinned?: { readonly batch: string; readonly reverted?: boolean };
  readonly corrupt?: string;
}

export interface Sync {
  readonly revisions: readonly string[];
  readonly tracks: readonly string[];
  /** It was of the sources that the spec has now. */
  readonly ofLiveSpec: boolean;
  readonly startedAt: number;
  readonly finishedAt?: number;
  /** When the latest sync that was not self-heal began. */
  readonly wholeAt: number;
  readonly failed?: boolean;
  /** It applied a resource, so a member that is Synced after its failure may still run what failed. */
  readonly appliedAny?: boolean;
  readonly manual?: boolean;
  readonly rollback?: string;
}

export interface Running {
  /** It cannot change a workload: a dry run, or a parent applying children that are held. */
  readonly harmless: boolean;
  readonly automated: boolean;
  readonly retrying: boolean;
  /** Argo CD has begun it, and has not been told to end it. */
  readonly terminable: boolean;
  readonly blockedByWindow: boolean;
  /** The children whose health is all that it waits for. */
  readonly awaits: readonly string[];
}

/** What planning needs to know of an Application. It holds no spec values, and its size does not grow with them. */
export interface Member extends OwnerMarks {
  readonly name: string;
  readonly uid: string;
  readonly resourceVersion: string;
  readonly rollout: string;
  readonly createdAt: number;
  readonly deleting: boolean;
  readonly project: string;
  readonly destination: Destination;
  /** A hash of the spec that its writers want. Releasing or discarding a change leaves it as it is. */
  readonly intent: string;
  /** Its name and intent as a number. The sum over some members stands for all that they want. */
  readonly weight: number;
  /** The same for the spec that a batch leaves it with: the live one and what is pinned. Releasing that leaves it as it is. */
  readonly batchWeight: number;
  /** A hash of the sources and destination in the spec that its writers want. */
  readonly wanted: string;
  /** A hash of what Argo CD compares the cluster with. */
  readonly target: string;
  readonly hold?: Hold;
  readonly autoSync: boolean;
  readonly selfHeal: boolean;
  /** Its retries are meant to pick up newer commits. */
  readonly retriesLatest: boolean;
  readonly hydrated: boolean;
  readonly tracks: readonly Track[];
  /** The paths or charts on those tracks. */
  readonly paths: string;
  /** Argo CD's status describes the live spec. */
  readonly compared: boolean;
  /** One for each track; empty until Argo CD has resolved them for the live spec. */
  readonly revisions: readonly string[];
  readonly sync: string;
  /** Auto-sync would act on what is out of sync. It does not prune unasked, and does not prune everything. */
  readonly syncable: boolean;
  readonly health: string;
  readonly healthChangedAt: number;
  /** The type of an error condition. Its message may quote the spec. */
  readonly error?: string;
  readonly reconciledAt: number;
  readonly running?: Running;
  readonly lastSync?: Sync;
  readonly deployments: number;
  readonly firstDeployedAt?: number;
  readonly probe?: { readonly revisions: readonly string[]; readonly same: boolean };
  /** For a parent. */
  readonly children?: {
    readonly names: readonly string[];
    readonly onlyOnesOutOfSync: boolean;
    readonly onlyHealth: boolean;
  };
  readonly refreshing: boolean;
  readonly ping?: string;
}

const childNames = (resources: readonly ManagedResource[]) =>
  resources.filter(({ kind }) => kind === 'Application').map(({ name = '' }) => name);

function heldOf(app: Application): Pick<Member, 'hold'> & { desired: Spec; batched: Spec } {
  const { record, corrupt } = readRecord(app);
  const parts = record?.parts ?? [];
  const discarded = parts.filter((part) => part.discarded);
  const active = activeParts(record);
  const desired = withParts(app.spec, [...discarded, ...active]);
  if (app.metadata.annotations?.[HOLD_ANNOTATION] === undefined) return { desired, batched: desired };
  const hold = {
    active: active.length > 0,
    direct: active.some(({ byOwner }) => !byOwner),
    fromParent: active.some(({ writer }) => isParent(writer)),
    discarded: discarded.length > 0,
    discardedFromOwner: discarded.some(({ byOwner }) => byOwner),
    revives: active.some(({ revives }) => revives),
    pinned: record?.pinned && { batch: record.pinned.batch, reverted: record.pinned.reverted },
    corrupt,
  };
  return { desired, hold, batched: withParts(app.spec, activeParts(record?.pinned)) };
}

function runningOf(app: Application): Running | undefined {
  const state = app.status?.operationState;
  const started = state && !isFinished(state) ? state : undefined;
  const operation = app.operation ?? started?.operation;
  if (!operation) return undefined;
  const { dryRun, resources } = operation.sync ?? {};
  return {
    harmless: !!dryRun || (!!resources?.length && resources.every(isChild)),
    automated: isAutomated(operation),
    retrying: !!started?.retryCount,
    terminable: !!app.operation && started?.phase === 'Running',
    blockedByWindow: !!started?.message?.includes('blocked by sync window'),
    awaits: childNames(awaitedChildren(app)),
  };
}

function syncsOf(app: Application): Pick<Member, 'lastSync' | 'deployments' | 'firstDeployedAt' | 'probe'> {
  const deployments = deploymentsOf(app);
  const last = lastSyncOf(app);
  const state = app.status?.operationState;
  const wholeAt = last?.partial ? (deployments.at(-1)?.startedAt ?? 0) : (last?.startedAt ?? 0);
  // A parent heals its held children over and over, which is no news.
  const quiet = last?.partial && state?.operation?.sync?.resources?.every(isChild);
  const probed = state && isFinished(state) && infoOf(state.operation, PROBE_INFO) !== undefined;
  return {
    deployments: deployments.length,
    firstDeployedAt: deployments[0]?.startedAt,
    lastSync: last && {
      revisions: last.revisions,
      tracks: last.sources.map((source) => trackOf(source).id),
      ofLiveSpec: sameSources(last.sources, sourcesOf(app.spec)),
      startedAt: quiet ? wholeAt : last.startedAt,
      finishedAt: quiet ? wholeAt : last.finishedAt,
      wholeAt,
      failed: last.failed,
      appliedAny: state?.syncResult?.resources?.some(({ hookType, status }) => !hookType && status === 'Synced'),
      manual: last.manual,
      rollback: last.rollback,
    },
    probe: probed
      ? {
          revisions: revisionsOf(state.operation?.sync),
          same:
            state.phase === 'Succeeded' &&
            (state.syncResult?.resources ?? []).every(({ status }) => status === 'PruneSkipped'),
        }
      : undefined,
  };
}

function resourcesOf({ spec, status }: Application): Pick<Member, 'syncable' | 'children'> {
  const resources = status?.resources ?? [];
  const differing = resources.filter(isOutOfSync);
  const { prune, allowEmpty } = spec.syncPolicy?.automated ?? {};
  const pruned = ({ requiresPruning }: ManagedResource) => requiresPruning;
  const syncable = prune ? !!allowEmpty || !resources.every(pruned) : !differing.every(pruned);
  if (!resources.some(isChild)) return { syncable };
  const children = {
    names: childNames(resources),
    onlyOnesOutOfSync: differing.length > 0 && differing.every((each) => isChild(each) && !pruned(each)),
    onlyHealth: resources.every((each) => isChild(each) || INERT_KINDS.has(each.kind ?? '')),
  };
  return { syncable, children };
}

/** Stands for the specs that are held for these members. */
export function heldDigest(members: readonly Member[]): string {
  const holds = members.flatMap(({ uid, hold, intent }) => (hold ? [`${uid} ${intent}`] : []));
  return digestOf(holds.sort().join());
}

export function project(app: Application): Member {
  const { metadata, spec, status = {} } = app;
  const { hold, desired, batched } = heldOf(app);
  const intent = digestOf(canonicalText(desired));
  const weigh = (digest: string) => parseInt(digestOf(`${metadata.name} ${digest}`).slice(0, 12), 16);
  const weight = weigh(intent);
  const sources = sourcesOf(spec);
  const target = comparedText(spec);
  const compared = !!status.sync?.comparedTo && comparedText(status.sync.comparedTo) === target;
  const sync = status.sync?.status ?? 'Unknown';
  const revisions = revisionsOf(status.sync);
  const { namespace, labels, set, trackedBy } = ownerMarks(metadata);
  const { lastSync, deployments, firstDeployedAt, probe } = syncsOf(app);
  const { syncable, children } = resourcesOf(app);
  // With no spreads, V8 gives all members one compact shape.
  return {
    namespace,
    labels,
    set,
    trackedBy,
    hold,
    intent,
    wanted: digestOf(desired === spec ? target : comparedText(desired)),
    lastSync,
    deployments,
    firstDeployedAt,
    probe,
    syncable,
    children,
    weight,
    batchWeight: hold ? weigh(digestOf(canonicalText(batched))) : weight,
    name: metadata.name,
    uid: metadata.uid,
    resourceVersion: metadata.resourceVersion,
    rollout: metadata.labels?.[ROLLOUT_LABEL] ?? '',
    createdAt: timeOf(metadata.creationTimestamp),
    deleting: !!metadata.deletionTimestamp,
    project: spec.project ?? '',
    destination: spec.destination ?? {},
    target: digestOf(target),
    autoSync: autoSyncs(spec),
    selfHeal: !!spec.syncPolicy?.automated?.selfHeal,
    retriesLatest: !!spec.syncPolicy?.retry?.refresh,
    hydrated: !!spec.sourceHydrator,
    tracks: sources.map(trackOf),
    paths: sources.map(({ path, chart }) => path ?? chart).join(),
    compared,
    // When a comparison fails, Argo CD reports the ref in place of a revision.
    revisions: compared && sync !== 'Unknown' && revisions.length === sources.length ? revisions : [],
    sync,
    health: status.health?.status ?? 'Unknown',
    healthChangedAt: timeOf(status.health?.lastTransitionTime),
    error: status.conditions?.find(({ type }) => type.endsWith('Error'))?.type,
    reconciledAt: timeOf(status.reconciledAt),
    running: runningOf(app),
    refreshing: metadata.annotations?.[REFRESH_ANNOTATION] !== undefined,
    ping: metadata.annotations?.[PING_ANNOTATION],
  };
}
