import { expect, test } from 'vitest';
import { splitIntoWaves, type WaveShare } from '../../../generator/index.js';

const SHARES: WaveShare[] = [
  { name: 'canary', size: 1 },
  { name: 'early', size: '10%' },
  { name: 'rest', size: 'rest' },
];
const clusters = (length: number) => Array.from({ length }, (_, i) => `cluster-${i}`);
const split = (names: string[], keep?: Record<string, string>) =>
  Object.fromEntries(splitIntoWaves(names, SHARES, { keep }).map(({ name, wave }) => [name, wave]));
const moved = (before: Record<string, string>, after: Record<string, string>) =>
  Object.keys(before).filter((name) => before[name] !== after[name]).length;

test.each([
  [0, [0, 0, 0]],
  [1, [1, 0, 0]],
  [5, [1, 1, 3]],
  [39, [1, 3, 35]],
  [100, [1, 10, 89]],
])('%i clusters are split %j', (length, sizes) => {
  const waves = Object.values(split(clusters(length)));
  expect(SHARES.map(({ name }) => waves.filter((wave) => wave === name).length)).toEqual(sizes);
});

test('the order of the list does not matter, and an element keeps its fields', () => {
  expect(split(clusters(50).toReversed())).toEqual(split(clusters(50)));
  expect(splitIntoWaves([{ name: 'eu', region: 'west' }], SHARES)).toEqual([
    { name: 'eu', region: 'west', wave: 'canary' },
  ]);
});

test('adding a cluster moves at most one across each boundary, and mostly none', () => {
  const moves = clusters(200).map((_, n) => moved(split(clusters(n)), split(clusters(n + 1))));
  expect(Math.max(...moves)).toBeLessThanOrEqual(2);
  expect(moves.filter((count) => count === 0).length).toBeGreaterThan(moves.length / 2);
});

test('with the earlier split to keep, adding a cluster moves none', () => {
  let before = split(clusters(1));
  for (let n = 2; n <= 200; n++) {
    const after = split(clusters(n), before);
    expect(moved(before, after)).toBe(0);
    before = after;
  }
});

test.each<[string[], WaveShare[], string]>([
  [['a', 'a'], SHARES, 'the cluster "a" is listed twice'],
  [['a', 'b'], [{ name: 'one', size: 1 }], '1 of 2 clusters fit in no wave'],
  [['a'], SHARES.toReversed(), 'wave "rest" cannot have size rest'],
  [['a'], [{ name: 'all', size: '120%' }], 'cannot have size 120%'],
  [['a'], [{ name: 'half', size: 0.5 }], 'cannot have size 0.5'],
])('%j in %j is refused', (names, shares, mistake) => {
  expect(() => splitIntoWaves(names, shares)).toThrow(mistake);
});
