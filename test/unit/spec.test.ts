import { expect, test } from 'vitest';
import { sameMeaning } from '../../webhook/argo/spec.js';

const source = { repoURL: 'https://git.example/fleet', path: 'web' };

test('an empty renderer is a change in sources, where Argo CD keeps it, and none in source, where it does not', () => {
  expect(sameMeaning({ sources: [source] }, { sources: [{ ...source, directory: {} }] })).toBe(false);
  expect(sameMeaning({ source }, { source: { ...source, directory: {} } })).toBe(true);
  const recursing = (directory: object) => ({ sources: [{ ...source, directory }] });
  expect(sameMeaning(recursing({ recurse: false }), recursing({ jsonnet: {} }))).toBe(true);
});
