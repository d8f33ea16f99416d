import { isDeepStrictEqual } from 'node:util';
import { PRESENCE_FIELDS } from '../../api/spec-equality.js';
import type { Application, Spec } from '../argo/application.js';
import { canonical, sameMeaning } from '../argo/spec.js';
import { diff, overlapsIn, pathText, sameItems, startsWith, touches, valueAt, type Edit } from './edits.js';
import { withoutFields } from './managed-fields.js';
import { activeParts, editsOf, withParts, type Ownership, type Part } from './record.js';
import { commandFor, cures, Refusal } from './refusal.js';
import type { Writer } from './writer.js';

export interface Write {
  readonly writer: Writer;
  readonly spec: Spec;
  readonly ownership: readonly Ownership[];
}

/** Tells the edits that mean something to Argo CD from empty fields coming and going. */
function meaningIn(live: Spec, spec: Spec): (edit: Edit) => boolean {
  const [before, after] = [canonical(live), canonical(spec)];
  const appears = (path: Edit['path']) => valueAt(before, path) === undefined && valueAt(after, path) !== undefined;
  return ({ path }) =>
    !isDeepStrictEqual(valueAt(before, path), valueAt(after, path)) ||
    // The only field of `automated: {prune: false}` is empty, yet it switches auto-sync on.
    path.some((key, index) => PRESENCE_FIELDS.includes(String(key)) && appears(path.slice(0, index + 1)));
}

/** Tests whether an edit is one that a part already has. */
function repeats(part: Part | undefined): (edit: Edit) => boolean {
  const overlaps = overlapsIn(part?.edits ?? []);
  return (edit) => overlaps(edit).some((held) => isDeepStrictEqual(held, edit));
}

/**
 * Whether an edit can take the place of a held one that it overlaps. Its author saw only the live spec, so the held
 * edit would be lost unseen if the two are to different parts of one list or one block of text.
 */
function supersedes(edit: Edit, held: Edit, live: Spec): boolean {
  if (edit.value === undefined) return startsWith(held.path, edit.path);
  if (edit.path.length !== held.path.length) return false;
  const [value, heldValue, liveValue] = [edit.value, held.value, valueAt(live, edit.path)];
  if (isDeepStrictEqual(value, heldValue)) return true;
  if (typeof value === 'string') return !value.trimEnd().includes('\n');
  if (!Array.isArray(value) || !Array.isArray(heldValue)) return true;
  const isLive = (item: unknown) => Array.isArray(liveValue) && liveValue.some((each) => sameMeaning(each, item));
  return sameItems(value, heldValue) && value.every((item, at) => sameMeaning(item, heldValue[at]) || !isLive(item));
}

function refuseUnsafe(live: Application, writer: Writer, edits: readonly Edit[], held: readonly Edit[]): void {
  // Argo CD checked this writer's rights against the live project, and not against the one that the edit would reach.
  if (held.some(({ path }) => path[0] === 'project')) {
    throw new Refusal(`a change of spec.project is held, and no edit can be added to it. ${cures(live)}`);
  }
  if (writer.declarative && !writer.blind) return;
  const overlaps = overlapsIn(held);
  for (const edit of edits) {
    const clash = overlaps(edit).find((each) => !supersedes(edit, each, live.spec));
    if (!clash) continue;
    const field = pathText(clash.path.length < edit.path.length ? clash.path : edit.path);
    throw new Refusal(`another change to ${field} is held, and this edit was made without it. ${cures(live)}`);
  }
}

/** Helm's patch leaves a held field at its live value both to keep the held change and to take it back. */
function refuseAmbiguous(live: Application, own: Part, edits: readonly Edit[]): void {
  const overlaps = overlapsIn(edits);
  const replaced = (held: Edit) => overlaps(held).some(({ path }) => startsWith(held.path, path));
  if (own.edits.filter(meaningIn(live.spec, withParts(live.spec, [own]))).every(replaced)) return;
  throw new Refusal(
    'an earlier Helm change is held, and without server-side apply Helm does not say whether this write keeps it. ' +
      `It will still be delivered: to roll it back, run ${commandFor(live, 'discard', 'rollout')} first. ` +
      `To keep it, wait for its release or run ${commandFor(live, 'promote')}. Helm 4 has no such limit.`,
  );
}

/** A part without the edits that a later write overrides, and without its claim to their fields. */
export function without(part: Part, overridden: (edit: Edit) => boolean): Part {
  const dropped = new Set(part.edits.filter(overridden));
  if (dropped.size === 0) return part;
  const edits = part.edits.filter((edit) => !dropped.has(edit));
  return { ...part, edits, ownership: withoutFields(part.ownership, [...dropped], edits) };
}

/** The parts of a hold record once a write has joined them. */
export function combine(live: Application, parts: readonly Part[], { writer, spec, ownership }: Write): Part[] {
  const all = diff(live.spec, spec);
  const edits = all.filter(meaningIn(live.spec, spec));
  const own = parts.find((part) => part.writer === writer.name);
  const isRepeat = repeats(own);
  const resent = edits.length > 0 && edits.every(isRepeat);
  if (!writer.declarative && (edits.length === 0 || resent)) return [...parts];
  if (own?.discarded && edits.length > 0 && sameMeaning(withParts(live.spec, [own]), spec)) return [...parts];
  if (writer.blind && own && !own.discarded) refuseAmbiguous(live, own, edits);

  const replacesOwn = writer.declarative || own?.discarded;
  const discarded = parts.filter((part) => part.discarded && part !== own);
  const standing = activeParts({ parts: parts.filter((part) => part !== own || !replacesOwn) }).map((part) =>
    without(part, ({ path }) => writer.declares(path)),
  );
  if (edits.length > 0 && !(resent && !own?.discarded)) refuseUnsafe(live, writer, edits, editsOf(standing));

  const overridden = touches(edits);
  const kept = standing.map((part) => without(part, overridden));
  const earlier = kept.find((part) => part.writer === writer.name);
  // Empty fields are delivered as written, unless one would undo a held edit.
  const undoes = touches(editsOf(kept));
  const revives = (own?.discarded ?? own?.revives) && edits.some(isRepeat);
  const part: Part = {
    writer: writer.name,
    byOwner: writer.byOwner || undefined,
    edits: edits.length > 0 ? [...(earlier?.edits ?? []), ...all.filter((edit) => !undoes(edit))] : [],
    ownership: [...(earlier?.ownership ?? []), ...ownership],
    revives: revives || undefined,
  };
  return [...discarded, ...kept.filter((each) => each !== earlier), part]
    .filter((each) => each.edits.length > 0)
    .sort((a, b) => (a.writer < b.writer ? -1 : 1));
}
