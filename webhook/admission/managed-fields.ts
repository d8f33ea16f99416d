import { isDeepStrictEqual } from 'node:util';
import { ARGO_API_VERSION, HOLD_ANNOTATION, NAME, REQUEST_ANNOTATION } from '../../api/names.js';
import type { Application, FieldSet, ManagedFieldsEntry } from '../argo/application.js';
import { applyEdits, atomOf, touches, valueAt, type Edit, type Path } from './edits.js';
import type { Ownership } from './record.js';

// A server-side apply removes only fields that its manager owns. So while a spec is held, ownership of the spec must
// stay as it was, or a removal is lost; and each applier must own the hold annotation, so that a revert shows.

const SPEC = 'f:spec';
const annotationField = (key: string) => ['f:metadata', 'f:annotations', `f:${key}`];
const HOLD_FIELD = setOf([annotationField(HOLD_ANNOTATION)]);
const REQUEST_FIELD = setOf([annotationField(REQUEST_ANNOTATION)]);
const fieldOf = (path: Path) => atomOf(path).map((key) => `f:${key}`);

type Entries = readonly ManagedFieldsEntry[];
type Identity = Pick<ManagedFieldsEntry, 'manager' | 'operation'>;

const entriesOf = (app: Application): Entries => app.metadata.managedFields ?? [];
const isEmpty = (fields: FieldSet | undefined) => Object.keys(fields ?? {}).length === 0;

const isChange = ({ gained, lost }: Ownership) => gained.length + lost.length > 0;

function find(entries: Entries, { manager, operation }: Identity): ManagedFieldsEntry | undefined {
  return entries.find((entry) => entry.manager === manager && entry.operation === operation);
}

function union(a: Entries, b: Entries): Entries {
  return b.reduce((all, entry) => (find(all, entry) ? all : [...all, entry]), a);
}

function blankEntry({ manager, operation }: Identity): ManagedFieldsEntry {
  return { manager, operation, apiVersion: ARGO_API_VERSION, fieldsType: 'FieldsV1' };
}

/** The paths of the fields that are in one set and not in another. */
function beyond(fields: FieldSet | undefined, others: FieldSet | undefined, path: string[] = []): string[][] {
  return Object.entries(fields ?? {}).flatMap(([key, inner]) => {
    const other = others?.[key];
    if (!isEmpty(inner)) return beyond(inner, other, [...path, key]);
    return other && isEmpty(other) ? [] : [[...path, key]];
  });
}

function setOf(paths: readonly Path[]): FieldSet {
  return applyEdits<FieldSet>(
    {},
    paths.map((path) => ({ path, value: {} })),
  );
}

function plus(fields: FieldSet, more: FieldSet): FieldSet {
  const merged = Object.entries(more).map(([key, inner]) => [key, plus(fields[key] ?? {}, inner)] as const);
  return { ...fields, ...Object.fromEntries(merged) };
}

/** Removes fields, and each parent that this empties, since an empty set claims the parent itself. */
function minus(fields: FieldSet, less: FieldSet): FieldSet {
  const kept = Object.entries(fields).flatMap(([key, inner]): [string, FieldSet][] => {
    const removed = less[key];
    if (!removed || (isEmpty(inner) && !isEmpty(removed))) return [[key, inner]];
    const rest = isEmpty(removed) ? {} : minus(inner, removed);
    return isEmpty(rest) ? [] : [[key, rest]];
  });
  return Object.fromEntries(kept);
}

function withEntries(app: Application, entries: Entries): Application {
  const kept = entries.filter(({ fieldsV1 }) => !isEmpty(fieldsV1));
  return { ...app, metadata: { ...app.metadata, managedFields: kept.length ? kept : undefined } };
}

/** Whether the write is a server-side apply. An admission request does not say, but its effect on ownership does. */
export function isServerSideApply(live: Application, next: Application, manager: string | undefined): boolean {
  if (!find(entriesOf(next), { manager, operation: 'Apply' })) return false;
  const before = find(entriesOf(live), { manager, operation: 'Update' });
  const after = find(entriesOf(next), { manager, operation: 'Update' });
  return !after || (after.time === before?.time && beyond(after.fieldsV1, before?.fieldsV1).length === 0);
}

/** Whether a manager's server-side apply sets the field of the spec at this path. */
export function appliesField(app: Application, manager: string | undefined, path: Path): boolean {
  return !!valueAt(find(entriesOf(app), { manager, operation: 'Apply' })?.fieldsV1, [SPEC, ...fieldOf(path)]);
}

export const hasApplier = (app: Application): boolean => entriesOf(app).some(({ operation }) => operation === 'Apply');

/** Changes of ownership, without those that only the dropped edits brought about. */
export function withoutFields(
  changes: readonly Ownership[],
  dropped: readonly Edit[],
  kept: readonly Edit[],
): Ownership[] {
  const among = (edits: readonly Edit[]) => touches(edits.map(({ path }) => ({ path: fieldOf(path) })));
  const [isDropped, isKept] = [among(dropped), among(kept)];
  const stays = (field: string[]) => {
    const path = field.filter((key) => key !== '.');
    return isKept({ path }) || !isDropped({ path });
  };
  return changes
    .map((change) => ({ ...change, gained: change.gained.filter(stays), lost: change.lost.filter(stays) }))
    .filter(isChange);
}

/** How a write changes the ownership of the spec. */
export function ownershipChanges(live: Application, next: Application): Ownership[] {
  return union(entriesOf(live), entriesOf(next))
    .map(({ manager = '', operation = '' }) => {
      const before = find(entriesOf(live), { manager, operation })?.fieldsV1?.[SPEC];
      const after = find(entriesOf(next), { manager, operation })?.fieldsV1?.[SPEC];
      return { manager, operation, gained: beyond(after, before), lost: beyond(before, after) };
    })
    .filter(isChange)
    .sort((a, b) => (`${a.manager} ${a.operation}` < `${b.manager} ${b.operation}` ? -1 : 1));
}

/** The object with the ownership of the spec put back as it is on the live one. */
export function withLiveOwnership(next: Application, live: Application): Application {
  const entries = union(entriesOf(live), entriesOf(next)).map((entry) => {
    const value = find(entriesOf(live), entry)?.fieldsV1?.[SPEC];
    const written = find(entriesOf(next), entry);
    return { ...(written ?? entry), fieldsV1: applyEdits(written?.fieldsV1 ?? {}, [{ path: [SPEC], value }]) };
  });
  return withEntries(next, entries);
}

/** The object with the changes of ownership that a released write would have made. */
export function withOwnership(app: Application, changes: readonly Ownership[]): Application {
  let entries = entriesOf(app);
  for (const { manager, operation, gained, lost } of changes) {
    const blank = blankEntry({ manager, operation });
    entries = union(entries, [blank]).map((entry) => {
      if (!find([entry], blank)) return entry;
      const within = (paths: string[][]) => setOf(paths.map((path) => [SPEC, ...path]));
      return { ...entry, fieldsV1: plus(minus(entry.fieldsV1 ?? {}, within(lost)), within(gained)) };
    });
  }
  return withEntries(app, entries);
}

/**
 * The object with its appliers owning the hold annotation if it has one, and nobody owning it otherwise.
 * `awaited` are managers that count as appliers although they own none of the live spec.
 */
export function withHoldOwnership(app: Application, live: Application, awaited: readonly string[]): Application {
  const held = app.metadata.annotations?.[HOLD_ANNOTATION] !== undefined;
  const appliers = awaited.map((manager) => blankEntry({ manager, operation: 'Apply' }));
  const entries = union(entriesOf(app), appliers).map((entry) => {
    const owns = held && entry.operation === 'Apply' && (entry.fieldsV1?.[SPEC] ?? find(appliers, entry));
    let fieldsV1 = (owns ? plus : minus)(entry.fieldsV1 ?? {}, HOLD_FIELD);
    if (entry.manager === NAME) fieldsV1 = minus(fieldsV1, REQUEST_FIELD);
    // Keeping an unchanged entry's time is what lets the API server see that a repeated write changes nothing.
    const before = find(entriesOf(live), entry);
    return before && isDeepStrictEqual(before.fieldsV1, fieldsV1) ? before : { ...entry, fieldsV1 };
  });
  return withEntries(app, entries);
}
