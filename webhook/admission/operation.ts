import { ROLLBACK_INFO } from '../../api/names.js';
import type { Application, ManagedResource, Operation, SyncOperation } from '../argo/application.js';
import { revisionsOf, sourcesOf } from '../argo/spec.js';
import { deploymentsOf, isAutomated, PROBE_INFO, withTrail, type Deployment } from '../argo/syncs.js';
import { Refusal } from './refusal.js';

/** What auto-sync retries when the spec does not say. */
const DEFAULT_RETRY = { limit: 5 };
const ONLY_OUT_OF_SYNC = 'ApplyOutOfSyncOnly=true';

/** The operation that a write starts, if it starts one. */
export function startedOperation(live: Application | undefined, next: Application): Operation | undefined {
  const identity = (operation: Operation) => [isAutomated(operation), ...revisionsOf(operation.sync)].join();
  const continues = live?.operation && next.operation && identity(live.operation) === identity(next.operation);
  return continues ? undefined : next.operation;
}

/** An automated operation as it may run. `retry.refresh` would let a retry pick up commits that are still held. */
export function gated(operation: Operation, live: Application): Operation {
  const { refresh, ...retry } = operation.retry ?? {};
  return withTrail(refresh ? { ...operation, retry } : operation, live);
}

function start(
  app: Application,
  target: Omit<Deployment, 'startedAt'>,
  sync: SyncOperation,
  rest: Operation = {},
): Application {
  if (app.operation) throw new Refusal('another operation is in progress');
  const { sources, revisions } = target;
  if (revisions.length !== sources.length) throw new Refusal('the request needs one revision for each source');
  const single = sources.length === 1 && !app.spec.sources?.length;
  const { automated, syncOptions, retry = DEFAULT_RETRY } = app.spec.syncPolicy ?? {};
  const operation: Operation = {
    sync: {
      ...(single ? { source: sources[0], revision: revisions[0] } : { sources, revisions }),
      prune: automated?.prune,
      syncOptions,
      ...sync,
    },
    // Only an automated operation respects a deny window that allows manual syncs.
    initiatedBy: { automated: true },
    retry,
    ...rest,
  };
  // Argo CD merges the new operation's state into the last one's, so that must go.
  return { ...app, operation: gated(operation, app), status: { ...app.status, operationState: undefined } };
}

/** Starts the sync that auto-sync would have, pinned to vetted revisions. */
export function startSync(app: Application, revisions: readonly string[]): Application {
  return start(app, { sources: sourcesOf(app.spec), revisions }, {});
}

/** Starts a sync that applies some of a parent's children, even those that it calls Synced, and does nothing else. */
export function startResync(parent: Application, children: readonly ManagedResource[]): Application {
  const sync = {
    prune: undefined,
    resources: children.map(({ group, kind, namespace, name }) => ({ group, kind, namespace, name })),
    syncOptions: parent.spec.syncPolicy?.syncOptions?.filter((option) => option !== ONLY_OUT_OF_SYNC),
  };
  const target = { sources: sourcesOf(parent.spec), revisions: revisionsOf(parent.status?.sync) };
  return start(parent, target, sync, { retry: {} });
}

/** Starts a dry run that has no results exactly if these revisions render what the member already runs. */
export function startProbe(app: Application, revisions: readonly string[]): Application {
  const sync = { dryRun: true, syncStrategy: { apply: {} }, syncOptions: [ONLY_OUT_OF_SYNC] };
  const rest = { retry: {}, info: [{ name: PROBE_INFO, value: 'compares only' }] };
  return start(app, { sources: sourcesOf(app.spec), revisions }, sync, rest);
}

/** Starts a sync to what the member ran at a time. */
export function startRollback(app: Application, to: number, mark: string): Application {
  const good = deploymentsOf(app).findLast(({ startedAt }) => startedAt <= to);
  if (!good) throw new Refusal('no earlier sync is on record');
  return start(app, good, {}, { info: [{ name: ROLLBACK_INFO, value: mark }] });
}

export function terminate(app: Application): Application {
  const state = app.status?.operationState;
  if (!app.operation || !state) throw new Refusal('no operation is running');
  return { ...app, status: { ...app.status, operationState: { ...state, phase: 'Terminating' } } };
}
