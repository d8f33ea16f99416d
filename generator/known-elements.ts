import type { LabelSelector } from '../api/rollout-spec.js';
import { matchesSelector } from '../api/selector.js';
import type { NestedGenerator } from './argo-types.js';
import { hasParameter, piecesOf } from './parameters.js';
import { isPlainObject } from './yaml.js';

/** What the code alone tells of one result of a generator. */
export interface KnownElement {
  /** By dotted name. */
  readonly values: Readonly<Record<string, string>>;
  /** False if Argo CD adds values at run time, from clusters, Git or elsewhere. */
  readonly complete: boolean;
}

const UNKNOWN: KnownElement = { values: {}, complete: false };

function flatten(value: unknown, name: string): [string, string][] {
  if (typeof value !== 'object' || value === null) return [[name, String(value)]];
  return Object.entries(value).flatMap(([key, item]) => flatten(item, name ? `${name}.${key}` : key));
}

/** The results of a generator as far as lists decide them, so that their mistakes show at synth. */
export function knownElements(generator: NestedGenerator): KnownElement[] {
  const elements = unfiltered(generator);
  const selector = generator.selector as LabelSelector | undefined;
  if (selector === undefined) return elements;
  return elements.every(({ complete }) => complete)
    ? elements.filter(({ values }) => matchesSelector(selector, values))
    : [UNKNOWN];
}

function unfiltered({ list, matrix }: NestedGenerator): KnownElement[] {
  if (list) {
    const listed = (list.elements ?? []).map((element) => ({
      values: Object.fromEntries(flatten(element, '')),
      complete: true,
    }));
    return list.elementsYaml === undefined ? listed : [...listed, UNKNOWN];
  }
  const [first, second] = isPlainObject(matrix) ? ((matrix['generators'] ?? []) as NestedGenerator[]) : [];
  if (!first || !second) return [UNKNOWN];
  const seconds = knownElements(second);
  return knownElements(first).flatMap((a) =>
    seconds.map((b) => ({ values: { ...b.values, ...a.values }, complete: a.complete && b.complete })),
  );
}

/** The text with an element's values put in, or undefined if only Argo CD can tell. */
export function fillIn(text: string, { values }: KnownElement): string | undefined {
  let filled = '';
  for (const piece of piecesOf(text)) {
    const value = typeof piece === 'string' ? piece : piece.kind === 'param' ? values[piece.path.join('.')] : undefined;
    if (value === undefined || hasParameter(value)) return undefined;
    filled += value;
  }
  return filled;
}

/** The parameters that `text` uses and that an element will certainly lack. */
export function missingParameters(text: string, { values, complete }: KnownElement): string[] {
  if (!complete) return [];
  const names = piecesOf(text).flatMap((piece) => {
    if (typeof piece === 'string' || piece.kind === 'expression') return [];
    return piece.kind === 'param' ? piece.path.join('.') : `metadata.labels.${piece.key}`;
  });
  return names.filter((name) => !(name in values) && !Object.keys(values).some((key) => key.startsWith(`${name}.`)));
}
