import { isDeepStrictEqual } from 'node:util';
import type { Application, Spec } from '../argo/application.js';
import { canonical, sameMeaning } from '../argo/spec.js';
import { diff, overlap, pathText, sameItems, startsWith, valueAt, type Edit } from './edits.js';
import type { Ownership, Part } from './record.js';
import { cures, Refusal } from './refusal.js';
import type { Writer } from './writer.js';

export interface Write {
  readonly writer: Writer;
  readonly spec: Spec;
  readonly ownership: readonly Ownership[];
}

const includes = <T>(list: readonly T[], item: T) => list.some((each) => isDeepStrictEqual(each, item));

/** Tells the edits that mean something to Argo CD from empty fields coming and going. */
function meaningIn(live: Spec, spec: Spec): (edit: Edit) => boolean {
  const [before, after] = [canonical(live), canonical(spec)];
  return ({ path }) => !isDeepStrictEqual(valueAt(before, path), valueAt(after, path));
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

function refuseUnsafe(live: Application, writer: Writer, edits: readonly Edit[], beneath: readonly Part[]): void {
  const held = beneath.flatMap((part) => part.edits);
  // Argo CD checked this writer's rights against the live project, and not against the one that the edit would reach.
  if (held.some(({ path }) => path[0] === 'project')) {
    throw new Refusal(`a change of spec.project is held, and no edit can be added to it. ${cures(live)}`);
  }
  if (writer.declarative) return;
  for (const edit of edits) {
    const clash = held.find((each) => overlap(edit, each) && !supersedes(edit, each, live.spec));
    if (!clash) continue;
    const field = pathText(clash.path.length < edit.path.length ? clash.path : edit.path);
    throw new Refusal(`another change to ${field} is held, and this edit was made without it. ${cures(live)}`);
  }
}

/** The parts of a hold record once a write has joined them. */
export function combine(live: Application, parts: readonly Part[], { writer, spec, ownership }: Write): Part[] {
  const all = diff(live.spec, spec);
  const edits = all.filter(meaningIn(live.spec, spec));
  const own = parts.find((part) => part.writer === writer.name);
  if (writer.blind && parts.some((part) => !part.discarded)) {
    throw new Refusal(
      'a change is held, and Helm without server-side apply cannot see it, so this write could lose it or ship it ' +
        `after a rollback. ${cures(live)} Helm 4 with server-side apply has no such limit.`,
    );
  }
  const resent =
    !!own &&
    edits.length > 0 &&
    isDeepStrictEqual(
      own.edits.filter((edit) => includes(edits, edit)),
      edits,
    );
  const sameAgain = resent && own.edits.every((edit) => includes(all, edit));
  if (own?.discarded && sameAgain) return [...parts];
  if (edits.length === 0 && !writer.declarative) return [...parts];

  const replacesOwn = writer.declarative || own?.discarded;
  const standing = parts
    .filter((part) => part !== own || !replacesOwn)
    .map((part) =>
      part.discarded ? part : { ...part, edits: part.edits.filter(({ path }) => !writer.declares(path)) },
    );
  const active = standing.filter((part) => !part.discarded);
  if (edits.length > 0 && !resent) refuseUnsafe(live, writer, edits, active);

  const others = standing.map((part) =>
    part.discarded ? part : { ...part, edits: part.edits.filter((held) => !edits.some((edit) => overlap(edit, held))) },
  );
  const heldEdits = others.flatMap((part) => (part.discarded ? [] : part.edits));
  // Empty fields are delivered as written, unless one would undo a held edit.
  const added = all.filter((edit) => edits.includes(edit) || !heldEdits.some((held) => overlap(edit, held)));
  const earlier = others.find((part) => part.writer === writer.name);
  const revives = (own?.discarded ?? own?.revives) && own.edits.some((edit) => includes(edits, edit));
  const part: Part = {
    writer: writer.name,
    byOwner: writer.byOwner || undefined,
    edits: [...(earlier?.edits ?? []), ...added].sort((a, b) => (pathText(a.path) < pathText(b.path) ? -1 : 1)),
    ownership: [...(earlier?.ownership.filter((each) => !includes(ownership, each)) ?? []), ...ownership],
    revives: revives || undefined,
  };
  return [...others.filter((each) => each !== earlier && each.edits.length > 0), ...(edits.length ? [part] : [])].sort(
    (a, b) => (a.writer < b.writer ? -1 : 1),
  );
}
