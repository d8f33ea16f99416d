import { InvalidArgumentError } from 'commander';
import type { LabelSelector, Requirement } from '../api/rollout-spec.js';

const NAME = String.raw`[A-Za-z0-9](?:[-\w.]{0,61}[A-Za-z0-9])?`;
const KEY = String.raw`(?:[a-z0-9][-a-z0-9.]{0,252}/)?${NAME}`;
const VALUE = `(?:${NAME})?`;
const EXISTENCE = new RegExp(String.raw`^(!?)\s*(${KEY})$`);
const EQUALITY = new RegExp(String.raw`^(${KEY})\s*(!=|==?)\s*(${VALUE})$`);
const SET = new RegExp(String.raw`^(${KEY})\s+(in|notin)\s*\(\s*(${NAME}(?:\s*,\s*${NAME})*)\s*\)$`);

function requirement(term: string): Requirement {
  const [, negated, only] = EXISTENCE.exec(term) ?? [];
  if (only) return { key: only, operator: negated ? 'DoesNotExist' : 'Exists' };
  const [, key, operator, values = ''] = EQUALITY.exec(term) ?? SET.exec(term) ?? [];
  if (!key)
    throw new InvalidArgumentError(
      "Write terms like env=prod, env!=prod, 'env in (a,b)', env or '!env', with commas between them.",
    );
  const listed = [...new Set(values.split(',').map((value) => value.trim()))].sort();
  return { key, operator: operator === '!=' || operator === 'notin' ? 'NotIn' : 'In', values: listed };
}

/** A selector in kubectl's syntax. Its terms are sorted, so that `include` finds an exclusion however it is spelt. */
export function parseSelector(text: string): LabelSelector {
  const terms = text.split(/,(?![^(]*\))/).map((term) => requirement(term.trim()));
  return { matchExpressions: terms.sort((a, b) => (formatTerm(a) < formatTerm(b) ? -1 : 1)) };
}

function formatTerm({ key, operator, values = [] }: Requirement): string {
  if (operator === 'Exists' || operator === 'DoesNotExist') return operator === 'Exists' ? key : `!${key}`;
  if (values.length === 1) return `${key}${operator === 'In' ? '=' : '!='}${values[0]}`;
  return `${key} ${operator.toLowerCase()} (${values.join(',')})`;
}

export function formatSelector({ matchLabels = {}, matchExpressions = [] }: LabelSelector): string {
  return [...Object.entries(matchLabels).map((pair) => pair.join('=')), ...matchExpressions.map(formatTerm)].join(',');
}
