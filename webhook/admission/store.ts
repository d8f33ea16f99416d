import { HOLD_ANNOTATION, LAST_APPLIED, PARENT_MANAGER } from '../../api/names.js';
import { annotate, type Application } from '../argo/application.js';
import { lastAppliedOf, standIn, withoutHold } from './last-applied.js';
import { hasApplier, withHoldOwnership } from './managed-fields.js';
import { encodeRecord, type HoldRecord } from './record.js';
import { cures, Refusal } from './refusal.js';
import { isParent } from './writer.js';

/** The API server's limit on all the annotations of an object together. */
const MAX_ANNOTATION_BYTES = 256 * 1024;
/** Left free for a request, a refresh and a ping, without which the change could never be released. */
const HEADROOM_BYTES = 4 * 1024;

const heldForParent = ({ parts }: HoldRecord) => parts.some(({ writer }) => isParent(writer));

/** A parent with `Replace=true` notices a revert only through a last-applied annotation. Sets and appliers have their own ways. */
function needsStandIn(app: Application, held: HoldRecord): boolean {
  if (held.lastApplied !== undefined || heldForParent(held)) return true;
  return !app.metadata.ownerReferences?.some(({ kind }) => kind === 'ApplicationSet') && !hasApplier(app);
}

/** Server-side diff is a dry run of a server-side apply, however the parent really writes. */
function appliersOf(held: HoldRecord): string[] {
  const applied = held.parts.flatMap((part) => part.ownership).filter(({ operation }) => operation === 'Apply');
  return [...applied.map(({ manager }) => manager), ...(heldForParent(held) ? [PARENT_MANAGER] : [])];
}

/**
 * The object with a hold record on it, or with no trace of one if the record has no parts.
 * `liveApplied` is the last-applied annotation that describes the object's spec.
 */
export function store(
  app: Application,
  live: Application,
  held: HoldRecord,
  liveApplied = lastAppliedOf(live),
): Application {
  if (held.parts.length === 0) {
    const clean = annotate(app, { [HOLD_ANNOTATION]: undefined, [LAST_APPLIED]: withoutHold(held.lastApplied) });
    return withHoldOwnership(clean, live, []);
  }
  const holding = annotate(app, {
    [HOLD_ANNOTATION]: encodeRecord(held, app),
    [LAST_APPLIED]: needsStandIn(app, held) ? standIn(app, held.lastApplied, liveApplied) : undefined,
  });
  const size = Buffer.byteLength(
    Object.entries(holding.metadata.annotations ?? {})
      .flat()
      .join(''),
  );
  if (size > MAX_ANNOTATION_BYTES - HEADROOM_BYTES) {
    throw new Refusal(
      `the change is too large to hold: with it the annotations take ${Math.ceil(size / 1024)} KiB, and Kubernetes allows ` +
        '256 KiB. Make it in smaller steps, move inline values to a file in Git, or use server-side apply.' +
        (live.metadata.annotations?.[HOLD_ANNOTATION] ? ` An earlier change is still held. ${cures(live)}` : ''),
    );
  }
  return withHoldOwnership(holding, live, appliersOf(held));
}
