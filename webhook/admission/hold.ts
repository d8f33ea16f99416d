import { isDeepStrictEqual } from 'node:util';
import type { Application, Spec } from '../argo/application.js';
import { autoSyncs, canonical, isObject, sameMeaning } from '../argo/spec.js';
import { combine } from './combine.js';
import { applyEdits, diff, pathText, touches, type Path } from './edits.js';
import { lastAppliedOf, withoutHold } from './last-applied.js';
import { ownershipChanges, withLiveOwnership } from './managed-fields.js';
import { activeParts, AUTOMATED, withoutAutoSyncEdits, withParts, type HoldRecord, type Part } from './record.js';
import { Refusal } from './refusal.js';
import { store } from './store.js';
import type { Writer } from './writer.js';

/** The live spec with the one change that is never held: leaving auto-sync off. */
export function withAutoSyncOff(live: Spec, written: Spec): Spec {
  if (autoSyncs(written)) return live;
  return applyEdits(live, [{ path: AUTOMATED, value: written.syncPolicy?.automated }]);
}

/** Whether the writers have taken back any of a pinned change, which must then not be delivered. */
function reverts(live: Spec, pinned: readonly Part[], parts: readonly Part[]): boolean {
  const changes = (held: readonly Part[]) => diff(canonical(live), canonical(withParts(live, held)));
  return !changes(pinned).every(touches(changes(parts)));
}

/** Kubernetes keeps every digit of a 64-bit integer, and JSON.parse does not. */
function refuseInexact(value: unknown, path: Path = []): void {
  if (Array.isArray(value)) value.forEach((item, index) => refuseInexact(item, [...path, index]));
  else if (isObject(value)) for (const key of Object.keys(value)) refuseInexact(value[key], [...path, key]);
  else if (typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER && Math.abs(value) <= 2 ** 63) {
    throw new Refusal(`${pathText(path)} is a number with too many digits to hold exactly. Put it in quotes.`);
  }
}

/** What a member becomes when a write to it is held: the live spec, with the change recorded beside it. */
export function hold(
  live: Application,
  next: Application,
  writer: Writer,
  record: HoldRecord | undefined,
): { app: Application; parts: readonly Part[] } {
  const spec = withAutoSyncOff(live.spec, next.spec);
  const before = record && autoSyncs(live.spec) && !autoSyncs(spec) ? withoutAutoSyncEdits(record) : record;
  const holdsThisWrite = !sameMeaning(spec, next.spec);
  if (holdsThisWrite) refuseInexact(next.spec);
  const ownership = ownershipChanges(live, next);
  const parts = combine({ ...live, spec }, before?.parts ?? [], { writer, spec: next.spec, ownership });

  const reapplied = !before || lastAppliedOf(next) !== lastAppliedOf(live);
  const lastApplied = reapplied ? withoutHold(lastAppliedOf(next)) : before.lastApplied;
  const pinned = before?.pinned && {
    ...before.pinned,
    reverted: before.pinned.reverted ?? (reverts(spec, before.pinned.parts, activeParts({ parts })) || undefined),
  };
  const app =
    holdsThisWrite || (parts.length > 0 && !isDeepStrictEqual(spec, next.spec))
      ? withLiveOwnership({ ...next, spec }, live)
      : next;
  return { app: store(app, live, { parts, lastApplied, pinned }), parts };
}
