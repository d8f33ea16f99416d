import { GROUP, ROLLBACK_INFO } from '../../api/names.js';
import type { Application, Operation, OperationState, Source, Sourced } from './application.js';
import { pack, unpack } from './packing.js';
import { canonicalText, revisionsOf, sameRevisions, sourcesOf } from './spec.js';

/** Carries earlier deployments from one operation to the next, where `status.history` is too short to. */
const TRAIL_INFO = `${GROUP}/earlier`;
/** Marks a dry run that only asks whether a revision renders what the member already runs. */
export const PROBE_INFO = `${GROUP}/probe`;
/** Argo CD's default `revisionHistoryLimit`. */
const HISTORY_LENGTH = 10;
const MAX_TRAIL_LENGTH = 16 * 1024;

/** What a member was synced to, and when that began. */
export interface Deployment {
  readonly sources: readonly Source[];
  readonly revisions: readonly string[];
  readonly startedAt: number;
}

/** The latest attempt to bring a whole member to some revisions. */
export interface LastSync extends Deployment {
  readonly finishedAt?: number;
  readonly failed?: boolean;
  readonly manual?: boolean;
  /** Self-heal, which applies only the resources that drifted. */
  readonly partial?: boolean;
  readonly rollback?: string;
}

export const timeOf = (text: string | undefined): number => (text ? Date.parse(text) : 0);

export const isAutomated = (operation: Operation | undefined): boolean => !!operation?.initiatedBy?.automated;

/** A note on an operation. Users can put any notes on a manual sync, so those do not count. */
export function infoOf(operation: Operation | undefined, name: string): string | undefined {
  return isAutomated(operation) ? operation?.info?.find((info) => info.name === name)?.value : undefined;
}

export const isFinished = (state: OperationState): boolean =>
  ['Succeeded', 'Failed', 'Error'].includes(state.phase ?? '');

function deploymentOf(sourced: Sourced, startedAt: string | undefined): Deployment {
  return { sources: sourcesOf(sourced), revisions: revisionsOf(sourced), startedAt: timeOf(startedAt) };
}

const trailBase = (operation: Operation | undefined) => canonicalText(sourcesOf(operation?.sync ?? {}));

function trailOf(operation: Operation | undefined): Deployment[] {
  const packed = infoOf(operation, TRAIL_INFO);
  try {
    return packed ? (unpack(packed, trailBase(operation)) as Deployment[]) : [];
  } catch {
    // Argo CD merges each operation's state into the last one's, which can leave a trail beside other sources.
    return [];
  }
}

function attemptOf({ spec, status }: Application): LastSync | undefined {
  const state = status?.operationState;
  const sync = state?.operation?.sync;
  if (!state || !sync || sync.dryRun) return undefined;
  // Argo CD merges a new operation into the last one's state, which can leave `automated` beside a user's name.
  const manual = !isAutomated(state.operation) || !!state.operation?.initiatedBy?.username;
  const partial = !!sync.resources?.length;
  // Syncing a few resources by hand says nothing of the rest, so the gate goes on holding those.
  if (manual && partial) return undefined;
  const deployment = deploymentOf(state.syncResult ?? sync, state.startedAt);
  return {
    ...deployment,
    // An operation that names no source is of the spec's.
    sources: deployment.sources.length > 0 ? deployment.sources : sourcesOf(spec),
    finishedAt: isFinished(state) ? timeOf(state.finishedAt) : undefined,
    failed: isFinished(state) && state.phase !== 'Succeeded',
    manual,
    partial,
    rollback: infoOf(state.operation, ROLLBACK_INFO),
  };
}

/** The member's successful whole syncs that are still on record, oldest first. */
export function deploymentsOf(app: Application): Deployment[] {
  const attempt = attemptOf(app);
  const all = [
    ...trailOf(app.status?.operationState?.operation),
    ...(app.status?.history ?? []).map((entry) => deploymentOf(entry, entry.deployStartedAt ?? entry.deployedAt)),
    ...(attempt?.finishedAt && !attempt.failed && !attempt.partial ? [attempt] : []),
  ];
  const distinct = new Map(
    all.map(({ sources, revisions, startedAt }) => [startedAt, { sources, revisions, startedAt }]),
  );
  return [...distinct.values()].sort((a, b) => a.startedAt - b.startedAt);
}

export function lastSyncOf(app: Application): LastSync | undefined {
  const attempt = attemptOf(app);
  if (attempt) return attempt;
  const deployment = deploymentsOf(app).at(-1);
  return deployment && { ...deployment, finishedAt: deployment.startedAt };
}

/**
 * Whether a sync to these revisions brings no new commit: it heals drift, or delivers a spec that was released.
 * The count of self-heal attempts on an operation is no evidence, because a stripped commit comes back with one.
 */
export function bringsNoCommit(app: Application, revisions: readonly string[]): boolean {
  const reported = app.status?.sync;
  const last = lastSyncOf(app);
  // Auto-sync acts on a comparison before storing it, so just after a rollback the status calls the rejected change Synced.
  const outdated = last?.rollback && timeOf(app.status?.reconciledAt) <= (last.finishedAt ?? Infinity);
  if (!outdated && reported?.status === 'Synced' && sameRevisions(revisions, revisionsOf(reported))) return true;
  return !!last && !last.rollback && sameRevisions(revisions, last.revisions);
}

/** The operation, carrying the member's earlier deployments if its own history would forget them. */
export function withTrail(operation: Operation, app: Application): Operation {
  if ((app.spec.revisionHistoryLimit ?? HISTORY_LENGTH) >= HISTORY_LENGTH) return operation;
  const deployments = deploymentsOf(app);
  for (let count = Math.min(HISTORY_LENGTH, deployments.length); count > 0; count >>= 1) {
    const value = pack(deployments.slice(-count), trailBase(operation));
    if (value.length > MAX_TRAIL_LENGTH) continue;
    const others = (operation.info ?? []).filter(({ name }) => name !== TRAIL_INFO);
    return { ...operation, info: [...others, { name: TRAIL_INFO, value }] };
  }
  return operation;
}
