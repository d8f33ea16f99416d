import { isDeepStrictEqual } from 'node:util';
import { canonical, isObject } from '../argo/spec.js';

export type Path = readonly (string | number)[];

/** Sets the value at a path of a spec or, with no value, removes it. */
export interface Edit {
  readonly path: Path;
  readonly value?: unknown;
}

function childOf(value: unknown, key: string | number): unknown {
  return typeof value === 'object' && value !== null && Object.hasOwn(value, key) ? Reflect.get(value, key) : undefined;
}

export const valueAt = (value: unknown, path: Path): unknown => path.reduce(childOf, value);

/** What stays the same when an item of a list is edited: a parameter's name, an image's name, a source's repository. */
export function identityOf(item: unknown): string {
  if (typeof item === 'string') return item.split(/[=:@]/, 1)[0] ?? '';
  const names = ['name', 'repoURL', 'chart', 'ref'].map((key) => childOf(item, key));
  return JSON.stringify(names.some(Boolean) ? names : canonical(item));
}

export function sameItems(a: unknown, b: unknown): boolean {
  if (!Array.isArray(a) || !Array.isArray(b) || a.length !== b.length) return false;
  return a.every((item, index) => identityOf(item) === identityOf(b[index]));
}

/** The smallest edits that turn one value into another. A list that gains, loses or reorders items is one edit. */
export function diff(from: unknown, to: unknown, path: Path = []): Edit[] {
  if (from === to) return [];
  if (to === undefined) return [{ path }];
  if (isObject(to) && (isObject(from) || (from === undefined && Object.keys(to).length > 0))) {
    const keys = [...new Set([...Object.keys(from ?? {}), ...Object.keys(to)])].sort();
    return keys.flatMap((key) => diff(childOf(from, key), childOf(to, key), [...path, key]));
  }
  if (Array.isArray(to) && sameItems(from, to)) {
    return to.flatMap((item, index) => diff(childOf(from, index), item, [...path, index]));
  }
  return isDeepStrictEqual(from, to) ? [] : [{ path, value: to }];
}

function edited(target: unknown, [key, ...rest]: Path, value: unknown): unknown {
  if (key === undefined) return value;
  if (value === undefined && childOf(target, key) === undefined) return target;
  const child = edited(childOf(target, key), rest, value);
  if (Array.isArray(target) && typeof key === 'number') return target.with(key, child);
  const others = Object.entries(isObject(target) ? target : {}).filter(([name]) => name !== key);
  // Object.fromEntries, unlike assignment, treats `__proto__` as an ordinary key.
  return Object.fromEntries(child === undefined ? others : [...others, [key, child]]);
}

/** A copy of a value with the edits made. */
export function applyEdits<T>(target: T, edits: readonly Edit[]): T {
  return edits.reduce<unknown>((result, { path, value }) => edited(result, path, value), target) as T;
}

export const startsWith = (path: Path, prefix: Path): boolean => prefix.every((key, index) => key === path[index]);

export const overlap = (a: Edit, b: Edit): boolean => startsWith(a.path, b.path) || startsWith(b.path, a.path);

export function pathText(path: Path): string {
  return path.reduce<string>((text, key) => (typeof key === 'number' ? `${text}[${key}]` : `${text}.${key}`), 'spec');
}
