import { hash } from 'node:crypto';
import { PRESENCE_FIELDS, RENDERER_FIELDS, VERBATIM_FIELDS } from '../../api/spec-equality.js';
import type { Compared, Source, Sourced, Spec } from './application.js';

const PRESENCE = new Set(PRESENCE_FIELDS);
const PRESENCE_IN_SOURCES = new Set([...PRESENCE_FIELDS, ...RENDERER_FIELDS]);
const VERBATIM = new Set(VERBATIM_FIELDS);

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function isEmpty(value: unknown): boolean {
  return !value || (typeof value === 'object' && Object.keys(value).length === 0);
}

/** The API server sorts keys, so users' values, which are most of a large spec, seldom need to be copied. */
function isSorted(value: unknown): boolean {
  if (Array.isArray(value)) return value.every(isSorted);
  if (!isObject(value)) return true;
  let last = '';
  for (const key in value) {
    if (key < last || !isSorted(value[key])) return false;
    last = key;
  }
  return true;
}

/** A spec, or a part of one, with sorted keys and without the empty fields that mean nothing to Argo CD. */
export function canonical(value: unknown, verbatim = false, presence = PRESENCE): unknown {
  if (typeof value !== 'object' || value === null || (verbatim && isSorted(value))) return value;
  if (Array.isArray(value)) {
    const items = value.map((item) => canonical(item, verbatim, presence));
    return items.every((item, index) => item === value[index]) ? value : items;
  }
  const fields: [string, unknown][] = [];
  // What comes from the API server is mostly canonical already, and copying it would be the dearest part of a review.
  let [unchanged, last] = [true, ''];
  for (const key in value) {
    const original = (value as Record<string, unknown>)[key];
    const field = canonical(
      original,
      verbatim || VERBATIM.has(key),
      key === 'sources' ? PRESENCE_IN_SOURCES : PRESENCE,
    );
    const kept = verbatim || !isEmpty(field) || (presence.has(key) && field !== null);
    if (kept) fields.push([key, field]);
    unchanged &&= kept && field === original && key >= last;
    last = key;
  }
  return unchanged ? value : Object.fromEntries(fields.sort(([a], [b]) => (a < b ? -1 : 1)));
}

export const canonicalText = (value: unknown): string => JSON.stringify(canonical(value)) ?? '';

export const digestOf = (text: string): string => hash('sha256', text).slice(0, 20);

export const sameMeaning = (a: unknown, b: unknown): boolean => a === b || canonicalText(a) === canonicalText(b);

export function autoSyncs(spec: Spec): boolean {
  const automated = spec.syncPolicy?.automated;
  return !!automated && automated.enabled !== false;
}

export function sourcesOf({ source, sources }: Sourced): readonly Source[] {
  return sources?.length ? sources : source?.repoURL ? [source] : [];
}

export function revisionsOf({ revision, revisions }: Sourced = {}): readonly string[] {
  return revisions?.length ? revisions : revision ? [revision] : [];
}

export function sameRevisions(a: readonly string[], b: readonly string[]): boolean {
  return a.length > 0 && a.length === b.length && a.every((revision, index) => revision === b[index]);
}

/** Argo CD writes its status by merge patch, which cannot store the nulls that inline Helm values may have. */
function statusText(value: unknown): string {
  const text = canonicalText(value);
  return text.includes(':null') ? JSON.stringify(canonical(value), (_, field: unknown) => field ?? undefined) : text;
}

/** Whether a spec's sources are the ones in a status. */
export const sameSources = (a: readonly Source[], b: readonly Source[]): boolean => statusText(a) === statusText(b);

/** What Argo CD compares a cluster with, as text that is equal for a spec and for the status of its comparison. */
export function comparedText(compared: Compared = {}): string {
  const { destination, ignoreDifferences } = compared;
  return statusText([sourcesOf(compared), destination ?? {}, ignoreDifferences ?? []]);
}
