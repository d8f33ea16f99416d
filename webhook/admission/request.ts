import { REFRESH_ANNOTATION, annotate, type Application } from '../argo/application.js';
import { canonical, comparedText, sameMeaning } from '../argo/spec.js';
import { without } from './combine.js';
import { diff, touches, valueAt } from './edits.js';
import { appliedSpec, lastAppliedOf } from './last-applied.js';
import { withOwnership } from './managed-fields.js';
import { startProbe, startRollback, startSync, terminate } from './operation.js';
import { activeParts, editsOf, readRecord, withParts, type Change, type HoldRecord, type Part } from './record.js';
import { Refusal } from './refusal.js';
import { store } from './store.js';

/** What the controller can ask the webhook to do to a member. The webhook has the whole object; the controller does not. */
export type Request =
  /** Makes the held spec live. Unless the revisions that the member reports are `vetted`, its next sync is held too. */
  | { readonly action: 'release'; readonly vetted: boolean; readonly batch?: string }
  | { readonly action: 'pin'; readonly batch: string }
  | { readonly action: 'discard' | 'restore' | 'forget' | 'terminate' }
  | { readonly action: 'sync' | 'probe'; readonly revisions: readonly string[] }
  | { readonly action: 'rollback'; readonly to: number; readonly mark: string };

/** What is still to deliver of each part once the member has the spec `now`. */
function remainder(app: Application, now: Application, parts: readonly Part[]): Part[] {
  const wanted = withParts(app.spec, parts);
  if (diff(canonical(now.spec), canonical(wanted)).length === 0) return [];
  const edits = diff(now.spec, wanted);
  const wrote = parts.map((part) => touches(part.edits));
  const authors = edits.map((edit) =>
    Math.max(
      0,
      wrote.findIndex((test) => test(edit)),
    ),
  );
  return parts
    .map((part, author) => ({ ...part, edits: edits.filter((_, index) => authors[index] === author) }))
    .filter((part) => part.edits.length > 0);
}

/** Discarded parts as edits to the spec `now`, in which an item of a list may have moved. */
function rebased(app: Application, now: Application, parts: readonly Part[]): Part[] {
  return parts
    .map((part) => ({ ...part, edits: diff(now.spec, withParts(app.spec, [part])).filter(touches(part.edits)) }))
    .filter((part) => part.edits.length > 0);
}

/** The last-applied annotation that describes a released spec: the writer's, unless what it applied was discarded. */
function appliedAtRelease(app: Application, change: Change, discarded: readonly Part[]): string | undefined {
  if (discarded.length === 0) return change.lastApplied;
  const [before, after] = [appliedSpec(lastAppliedOf(app)), appliedSpec(change.lastApplied)];
  const rejected = editsOf(discarded).some(
    ({ path, value }) => sameMeaning(valueAt(after, path), value) && !sameMeaning(valueAt(before, path), value),
  );
  return rejected ? lastAppliedOf(app) : change.lastApplied;
}

function release(app: Application, held: HoldRecord, change: Change, vetted: boolean): Application {
  const parts = activeParts(change);
  const spec = withParts(app.spec, parts);
  let next = withOwnership(
    { ...app, spec },
    parts.flatMap((part) => part.ownership),
  );
  const discarded = held.parts.filter((part) => part.discarded);
  const waiting = [...remainder(app, next, activeParts(held)), ...rebased(app, next, discarded)];
  // Argo CD does not look again after a change of project or sync policy, so the old status would pass for Ready.
  if (comparedText(spec) === comparedText(app.spec)) next = annotate(next, { [REFRESH_ANNOTATION]: 'normal' });
  if (!vetted && next.status?.sync?.status === 'Synced') {
    next = { ...next, status: { ...next.status, sync: { ...next.status.sync, status: 'Unknown' } } };
  }
  const liveApplied = appliedAtRelease(app, change, discarded);
  return store(next, app, { parts: waiting, lastApplied: held.lastApplied }, liveApplied ?? '{}');
}

/** The member with no trace of a hold, and the apply bookkeeping that describes its live spec. */
export function forget(app: Application, live: Application = app): Application {
  const lastApplied = lastAppliedOf(app);
  return store(app, live, { parts: [], lastApplied: appliedSpec(lastApplied) ? lastApplied : undefined });
}

/** Un-discards the parts that no newer held edit has overtaken. */
function restored(held: HoldRecord): Part[] {
  const overtaken = touches(editsOf(activeParts(held)));
  return held.parts
    .map((part) => ({
      ...(part.discarded ? without(part, overtaken) : part),
      discarded: undefined,
      revives: undefined,
    }))
    .filter((part) => part.edits.length > 0);
}

export function carryOut(app: Application, request: Request): Application {
  if (request.action === 'sync') return startSync(app, request.revisions);
  if (request.action === 'probe') return startProbe(app, request.revisions);
  if (request.action === 'rollback') return startRollback(app, request.to, request.mark);
  if (request.action === 'terminate') return terminate(app);
  const { record: held, corrupt } = readRecord(app);
  if (request.action === 'forget' || (request.action === 'discard' && corrupt)) return forget(app);
  if (!held) throw new Refusal(corrupt ? `the hold record cannot be used: ${corrupt}` : 'no change is held');
  const { parts, lastApplied, pinned } = held;
  switch (request.action) {
    case 'release':
      if (!request.batch) return release(app, held, held, request.vetted);
      if (pinned?.batch !== request.batch || pinned.reverted) throw new Refusal('the change is not in this batch');
      return release(app, held, pinned, request.vetted);
    case 'pin':
      return store(app, app, { ...held, pinned: { parts: activeParts(held), lastApplied, batch: request.batch } });
    case 'discard':
      return store(app, app, { parts: parts.map((part) => ({ ...part, discarded: true })), lastApplied });
    case 'restore':
      return store(app, app, { parts: restored(held), lastApplied });
    default:
      throw new Refusal('this replica does not know the request');
  }
}
