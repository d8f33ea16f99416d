import { isDeepStrictEqual } from 'node:util';
import { HOLD_ANNOTATION, REQUEST_ANNOTATION, ROLLOUT_LABEL } from '../../api/names.js';
import { annotate, REFRESH_ANNOTATION, type Application, type Operation } from '../argo/application.js';
import { autoSyncs, revisionsOf, sameMeaning, sameRevisions, sourcesOf } from '../argo/spec.js';
import { bringsNoCommit, isAutomated } from '../argo/syncs.js';
import { hold, withAutoSyncOff } from './hold.js';
import { gated, startedOperation } from './operation.js';
import { activeParts, readRecord, type Reading } from './record.js';
import { commandFor, cures, Refusal } from './refusal.js';
import { carryOut, forget, type Request } from './request.js';
import type { AdmissionRequest, AdmissionResponse, Notice } from './review.js';
import { isSet, writerOf } from './writer.js';

/** The object to store, and what to tell the writer and the object's Events. */
export interface Verdict {
  app: Application;
  outcome: AdmissionResponse['outcome'];
  readonly warnings: string[];
  readonly notices: Notice[];
}

const rolloutOf = (app: Application | undefined) => app?.metadata.labels?.[ROLLOUT_LABEL];
const annotationOf = (app: Application | undefined, key: string) => app?.metadata.annotations?.[key];

function report(verdict: Verdict, reason: string, message: string): void {
  const { name, namespace, uid } = verdict.app.metadata;
  verdict.warnings.push(message);
  verdict.notices.push({ object: { kind: 'Application', namespace, name, uid }, type: 'Warning', reason, message });
}

const changesSpec = (live: Application, next: Application) =>
  !sameMeaning(withAutoSyncOff(live.spec, next.spec), next.spec);

function holdsCommit(app: Application): boolean {
  const sync = app.status?.sync;
  return autoSyncs(app.spec) && sync?.status === 'OutOfSync' && !bringsNoCommit(app, revisionsOf(sync));
}

/** Without its label a member is no longer gated, so a typo in a template would release the whole fleet. */
function leave(live: Application, next: Application, { record, corrupt }: Reading): Application {
  if (changesSpec(live, next))
    throw new Refusal(`this write removes the label ${ROLLOUT_LABEL} and changes the spec. Do one, then the other.`);
  if (corrupt || activeParts(record).length > 0 || holdsCommit(live)) {
    throw new Refusal(`the label ${ROLLOUT_LABEL} cannot be removed while a change is held. ${cures(live)}`);
  }
  return record ? forget(next, live) : next;
}

/** Puts back what Argo CD keeps on a member, and a writer removed without meaning to. */
function withLiveState(live: Application, next: Application, user: string | undefined): Application {
  // A replace erases the status, and with it the record of what the member was last synced to.
  const replaced = !next.status && !!live.status;
  const kept = replaced ? { ...next, status: live.status, operation: next.operation ?? live.operation } : next;
  // A set that has not seen the refresh yet removes all annotations to remove the hold.
  const refresh = (replaced || isSet(user)) && annotationOf(live, REFRESH_ANNOTATION);
  return refresh ? annotate(kept, { [REFRESH_ANNOTATION]: refresh }) : kept;
}

function gateSpec(verdict: Verdict, request: AdmissionRequest, live: Application, { record, corrupt }: Reading): void {
  const next = verdict.app;
  const changes = changesSpec(live, next);
  if (!changes && !record && !corrupt) return;
  const writer = writerOf(request, live, next);
  if (corrupt && !writer.declarative) {
    if (!changes) return;
    throw new Refusal(`the hold record cannot be used: ${corrupt}. Clear it with ${commandFor(live, 'discard')}.`);
  }
  if (corrupt)
    report(verdict, 'CorruptRecord', `The hold record could not be used (${corrupt}). This write replaces it.`);
  const { app, parts } = hold(live, next, writer, record);
  verdict.app = app;
  const own = parts.find((part) => part.writer === writer.name);
  if (!changes || !own) {
    if (parts.length < (record?.parts.length ?? 0)) verdict.outcome = 'withdrawn';
    return;
  }
  verdict.outcome = 'held';
  const { name, namespace } = live.metadata;
  // An owner sends its change again on every pass, and would log the warning each time.
  if (writer.byOwner) return;
  verdict.warnings.push(
    own.discarded
      ? `This change to ${name} was discarded. Deliver it after all with \`wavegate retry ${rolloutOf(next)} -n ${namespace}\`.`
      : `Wavegate holds this change until its wave's turn. Follow it with \`wavegate why ${name} -n ${namespace}\`.`,
  );
}

function reportManualSync(verdict: Verdict, live: Application, operation: Operation, { record }: Reading): void {
  if (!operation.sync || operation.sync.dryRun) return;
  const who = operation.initiatedBy?.username ? ` by ${operation.initiatedBy.username}` : '';
  const revisions = revisionsOf(operation.sync);
  const refs = sourcesOf(live.spec).map(({ targetRevision }) => targetRevision ?? '');
  const resolved = revisions.length > 0 && !sameRevisions(revisions, refs);
  if (resolved ? !bringsNoCommit(live, revisions) : holdsCommit(live)) {
    report(verdict, 'Bypassed', `A manual sync${who} deploys a revision that Wavegate has not released.`);
  }
  if (activeParts(record).length > 0) {
    const cure = `To deploy the held one now, run ${commandFor(live, 'promote')}.`;
    report(
      verdict,
      'SyncedOldSpec',
      `A manual sync${who} deploys the old spec, because a change to it is held. ${cure}`,
    );
  }
}

function gateOperation(verdict: Verdict, live: Application | undefined, reading: Reading): void {
  const next = verdict.app;
  const operation = startedOperation(live, next);
  if (!operation) return;
  if (!isAutomated(operation)) {
    if (!live) return;
    reportManualSync(verdict, live, operation, reading);
    // kubectl leaves the last operation's state for Argo CD to merge this one's into, where it would pass for automated.
    if (!live.operation && next.status?.operationState) {
      verdict.app = { ...next, status: { ...next.status, operationState: undefined } };
    }
  } else if (live && bringsNoCommit(live, revisionsOf(operation.sync))) {
    verdict.app = { ...next, operation: gated(operation, live) };
  } else {
    // Auto-sync clears the last operation's state in the same write. If it changed nothing else, store nothing.
    const bare = (app: Application) => ({ ...app.metadata, managedFields: undefined });
    const alone = live && isDeepStrictEqual(bare(live), bare(next)) && sameMeaning(live.spec, next.spec);
    verdict.app = alone ? live : { ...next, operation: live?.operation, status: live?.status };
    verdict.outcome = 'held';
  }
}

/** Admission runs before the API server compares versions. A refusal or an Event would then be about a write that never lands. */
function willConflict(live: Application | undefined, { metadata: { resourceVersion } }: Application): boolean {
  return !!live && /^[1-9]\d*$/.test(resourceVersion) && resourceVersion !== live.metadata.resourceVersion;
}

/** Decides on a write to an Application that is a member before it, after it, or both. */
export function admitMemberWrite(request: AdmissionRequest, fromController: boolean): Verdict {
  const live = (request.oldObject ?? undefined) as Application | undefined;
  const object = request.object as Application;
  // A replace names no uid, and the API server fills it in only after admission.
  const written = live ? { ...object, metadata: { ...object.metadata, uid: live.metadata.uid } } : object;
  const verdict: Verdict = { app: written, outcome: 'passed', warnings: [], notices: [] };
  const wasMember = rolloutOf(live) !== undefined;
  const isMember = rolloutOf(written) !== undefined;
  if ((!wasMember && !isMember) || willConflict(live, written)) return verdict;

  const asked = annotationOf(written, REQUEST_ANNOTATION);
  if (asked !== undefined) {
    if (live && wasMember && fromController && asked !== annotationOf(live, REQUEST_ANNOTATION)) {
      const app = carryOut(annotate(live, { [REQUEST_ANNOTATION]: undefined }), JSON.parse(asked) as Request);
      return { ...verdict, app, outcome: 'released' };
    }
    verdict.app = annotate(verdict.app, { [REQUEST_ANNOTATION]: undefined });
  }

  const trusted = wasMember ? annotationOf(live, HOLD_ANNOTATION) : undefined;
  const sent = annotationOf(written, HOLD_ANNOTATION);
  if (sent !== undefined && sent !== trusted) {
    verdict.app = trusted === undefined ? forget(verdict.app) : annotate(verdict.app, { [HOLD_ANNOTATION]: trusted });
    report(
      verdict,
      'RecordDropped',
      `The ${HOLD_ANNOTATION} annotation in this write was dropped: only Wavegate writes it.`,
    );
  }

  const reading = live && wasMember ? readRecord(live) : {};
  if (live) verdict.app = withLiveState(live, verdict.app, request.userInfo.username);
  if (live && !isMember) {
    if (!live.metadata.deletionTimestamp) verdict.app = leave(live, verdict.app, reading);
    return verdict;
  }
  if (written.spec.sourceHydrator && !(wasMember && live?.spec.sourceHydrator)) {
    throw new Refusal(
      'an Application with spec.sourceHydrator cannot be a member, because its status looks Ready before hydration. ' +
        'Point spec.source at the hydrated branch, and hydrate with an Application outside the rollout.',
    );
  }
  if (live) gateSpec(verdict, request, live, reading);
  gateOperation(verdict, live, reading);
  return verdict;
}
