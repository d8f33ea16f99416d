import { expect, test } from 'vitest';
import { canonicalText, sameMeaning } from '../../webhook/argo/spec.js';

const source = { repoURL: 'https://git.example/fleet', path: 'web' };

test('an empty renderer is a change in sources, where Argo CD keeps it, and none in source, where it does not', () => {
  expect(sameMeaning({ sources: [source] }, { sources: [{ ...source, directory: {} }] })).toBe(false);
  expect(sameMeaning({ source }, { source: { ...source, directory: {} } })).toBe(true);
  const recursing = (directory: object) => ({ sources: [{ ...source, directory }] });
  expect(sameMeaning(recursing({ recurse: false }), recursing({ jsonnet: {} }))).toBe(true);
});

test('the text that seals a stored hold record has sorted keys and no meaningless fields, however it was written', () => {
  const sealed =
    '{"source":{"helm":{"valuesObject":{"10":0,"__proto__":"","a":{}}},"path":"web"},"syncPolicy":{"automated":{}}}';
  const untidy =
    '{"syncPolicy":{"syncOptions":[],"automated":{"prune":false}},"project":"",' +
    '"source":{"path":"web","helm":{"valuesObject":{"a":{},"__proto__":"","10":0}}}}';
  expect([sealed, untidy].map((text) => canonicalText(JSON.parse(text)))).toEqual([sealed, sealed]);
});
