import { isDeepStrictEqual } from 'node:util';
import { canonical, isObject } from '../argo/spec.js';

export type Path = readonly (string | number)[];

/** Sets the value at a path of a spec or, with no value, removes it. */
export interface Edit {
  readonly path: Path;
  readonly value?: unknown;
}

function childOf(value: unknown, key: string | number): unknown {
  if (typeof key === 'number') return Array.isArray(value) ? value[key] : undefined;
  return isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;
}

export const valueAt = (value: unknown, path: Path): unknown => path.reduce(childOf, value);

/** What stays the same when an item of a list is edited: a parameter's name, an image's name, a source's repository. */
function identityOf(item: unknown): string {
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

/** A copy of a value with the edits made, sharing what they leave alone. An edit to a missing list item does nothing. */
export function applyEdits<T>(target: T, edits: readonly Edit[]): T {
  // Each container is copied once, however many of its fields change.
  const copies = new Set<unknown>();
  function edited(node: unknown, edit: Edit, depth: number): unknown {
    const key = edit.path[depth];
    if (key === undefined) return edit.value;
    const before = childOf(node, key);
    if (before === undefined && typeof key === 'number') return node;
    const value = edited(before, edit, depth + 1);
    if (value === before) return node;
    const copy = copies.has(node) ? (node as object) : shallowCopy(node, key);
    copies.add(copy);
    if (value === undefined) Reflect.deleteProperty(copy, key);
    // Unlike assignment, this treats `__proto__` as an ordinary key.
    else Object.defineProperty(copy, key, { value, enumerable: true, writable: true, configurable: true });
    return copy;
  }
  return edits.reduce<unknown>((result, edit) => edited(result, edit, 0), target) as T;
}

function shallowCopy(node: unknown, key: string | number): object {
  if (typeof key === 'number') return [...(node as unknown[])];
  return isObject(node) ? { ...node } : {};
}

export const startsWith = (path: Path, prefix: Path): boolean => prefix.every((key, index) => key === path[index]);

interface Branch {
  readonly at: Edit[];
  readonly within: Edit[];
  readonly branches: Map<string | number, Branch>;
}

const newBranch = (): Branch => ({ at: [], within: [], branches: new Map() });

/** Finds those of some edits that are to a given field, to a part of it, or to something that contains it. */
export function overlapsIn(edits: readonly Edit[]): (edit: Edit) => Edit[] {
  // Inline values can change in thousands of fields at once, which is too many to compare pair by pair.
  const root = newBranch();
  for (const edit of edits) {
    let branch = root;
    for (const key of edit.path) {
      branch.within.push(edit);
      const inner = branch.branches.get(key) ?? newBranch();
      branch.branches.set(key, inner);
      branch = inner;
    }
    branch.at.push(edit);
  }
  return ({ path }) => {
    const found = [root.at];
    let branch: Branch | undefined = root;
    for (const key of path) {
      branch = branch.branches.get(key);
      if (!branch) return found.flat();
      found.push(branch.at);
    }
    return [...found.flat(), ...branch.within];
  };
}

/** Tests whether an edit overlaps any of some others. */
export function touches(edits: readonly Edit[]): (edit: Edit) => boolean {
  const overlaps = overlapsIn(edits);
  return (edit) => overlaps(edit).length > 0;
}

/** The path as far as its first list, which Kubernetes replaces and owns whole. */
export function atomOf(path: Path): Path {
  const list = path.findIndex((key) => typeof key === 'number');
  return list < 0 ? path : path.slice(0, list);
}

export function pathText(path: Path): string {
  return path.reduce<string>((text, key) => (typeof key === 'number' ? `${text}[${key}]` : `${text}.${key}`), 'spec');
}
