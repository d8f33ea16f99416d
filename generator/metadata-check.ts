import type { ApiObjectMetadata } from 'cdk8s';
import { unknownField } from './field-check.js';

/** Argo CD's label tracking and Wavegate's own labels put these names in label values. */
const LONGEST = 63;
const DNS_NAME = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;
const LABEL_WORD = /^[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$/;
const LABEL_RULE = 'use at most 63 letters and digits, with - _ or . between them';
const FIELDS = ['name', 'namespace', 'labels', 'annotations', 'finalizers', 'ownerReferences'];

export function nameMistakes(name: string): string[] {
  if (name.length > LONGEST) return [`the name "${name}" has ${name.length} characters: shorten it to ${LONGEST}`];
  if (DNS_NAME.test(name)) return [];
  return [`"${name}" is not a valid name: use lower-case letters and digits, with - or . between them`];
}

function isKey(key: string): boolean {
  const slash = key.indexOf('/');
  return LABEL_WORD.test(key.slice(slash + 1)) && (slash < 0 || (slash <= 253 && DNS_NAME.test(key.slice(0, slash))));
}

/** What the API server would refuse in an object's metadata. */
export function metadataMistakes(metadata: ApiObjectMetadata): string[] {
  const mistakes = metadata.name === undefined ? [] : nameMistakes(metadata.name);
  for (const field in metadata) if (!FIELDS.includes(field)) mistakes.push(unknownField('metadata', field, FIELDS));
  for (const [kind, entries] of [
    ['label', metadata.labels],
    ['annotation', metadata.annotations],
  ] as const) {
    for (const [key, value] of Object.entries<unknown>(entries ?? {})) {
      if (!isKey(key))
        mistakes.push(`"${key}" is not a valid ${kind} key: after an optional domain and /, ${LABEL_RULE}`);
      if (typeof value !== 'string') mistakes.push(`the ${kind} ${key} must be a string: put its value in quotes`);
      else if (kind === 'label' && value !== '' && !LABEL_WORD.test(value))
        mistakes.push(`the label ${key} cannot be "${value}": ${LABEL_RULE}`);
    }
  }
  return mistakes;
}
