import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { toYaml } from '../../../generator/yaml.js';

const LOOKALIKES = [
  '0o17',
  '0X1F',
  '0B1',
  '1.10',
  '1e3',
  '1_000',
  '12:30',
  'on',
  'No',
  'y',
  '~',
  'null',
  '',
  '.inf',
  '2027-01-02',
  '<<',
  '=',
];

test.each(LOOKALIKES)('the string %j is quoted, as a key and as a value', (text) => {
  expect(toYaml({ [text]: text })).toBe(`"${text}": "${text}"\n`);
});

test.each(['1.1', '1.2'] as const)('any JSON value reads back the same as YAML %s', (version) => {
  const pieces = fc.constantFrom(
    ...LOOKALIKES,
    ...' \n\n\r\t:#-|>{}[]"\'\\aab/\u0085\u2028\ufeffé😀'.match(/./gsu)!,
    '---',
    '...',
  );
  const text = fc.array(pieces, { maxLength: 8 }).map((parts) => parts.join(''));
  const value = fc.anything({
    key: text.filter((key) => key !== '<<'),
    values: [text, fc.integer(), fc.boolean(), fc.constant(null), fc.constantFrom(0.5, 1e21, 1e-7)],
  });
  fc.assert(
    fc.property(value, (item) => {
      expect(parse(toYaml({ item }), { version })).toEqual({ item });
    }),
    { seed: 1, numRuns: 3000 },
  );
});

test('text of several lines stays readable', () => {
  expect(toYaml({ helm: { values: 'a: 1\n\nb:\n  c: 2\n' } })).toBe(
    'helm:\n  values: |\n    a: 1\n\n    b:\n      c: 2\n',
  );
});

test.each([new Date(0), new Map(), NaN, undefined, () => 1])('%o is refused, not dropped', (item) => {
  expect(() => toYaml({ list: [item] })).toThrow('cannot be written as YAML');
});
