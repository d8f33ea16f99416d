import { expect, test } from 'vitest';
import type { Delivery } from '../../../lab/journal.js';
import { violationsOf, type Change } from '../../chaos/checker.js';

type Step = [workload: string, image: string, receivedAt: number, readyAt?: number];

const WAVES = [{ workloads: ['a'] }, { workloads: ['b', 'c'], maxUpdate: 1 }];
/** One orderly pass over the waves, which takes six ticks. */
const pass = (image: string, at: number): Step[] =>
  ['a', 'b', 'c'].map((name, i) => [name, image, at + 2 * i, at + 2 * i + 1]);
const change = (image: string, at: number, endedAt?: number): Change => ({ image, at, endedAt });

/** The kinds of violation in what follows a first deployment of v1. */
function judge(changes: Change[], steps: Step[]): string[] {
  const all = [...pass('v1', 1), ...steps].sort((x, y) => x[2] - y[2]);
  const deliveries = all.map(([name, image, receivedAt, readyAt], index): Delivery => {
    const endedAt = all.slice(index + 1).find(([other]) => other === name)?.[2];
    return {
      cluster: 'in-cluster',
      namespace: 'n',
      name,
      image,
      replicas: 1,
      state: 'ready',
      receivedAt,
      readyAt,
      endedAt,
    };
  });
  return violationsOf({ waves: WAVES, changes: [change('v1', 0, 9), ...changes], deliveries }).map(({ kind }) => kind);
}

test.each<[string, Change[], Step[], string[]]>([
  ['a change in order', [change('v2', 10)], pass('v2', 11), []],
  [
    'a change that a newer one overtakes',
    [change('v2', 10), change('v3', 20)],
    [['a', 'v2', 11], ...pass('v3', 21)],
    [],
  ],
  [
    'a vetted change that arrives after the first wave has moved on',
    [change('v2', 10), change('v3', 13)],
    [
      ['a', 'v2', 11, 12],
      ['a', 'v3', 14, 17],
      ['b', 'v2', 15],
      ['b', 'v3', 18, 19],
      ['c', 'v3', 20, 21],
    ],
    [],
  ],
  ['a revert in order', [change('v2', 10, 19), change('v1', 20)], [...pass('v2', 11), ...pass('v1', 21)], []],
  [
    'a later wave that goes before an earlier one is ready',
    [change('v2', 10)],
    [
      ['a', 'v2', 11, 13],
      ['b', 'v2', 12, 14],
      ['c', 'v2', 15, 16],
    ],
    ['order'],
  ],
  [
    'a revert that leans on readiness from before it',
    [change('v2', 10), change('v1', 20)],
    [...pass('v2', 11), ['b', 'v1', 21, 22], ['a', 'v1', 23, 24], ['c', 'v1', 25, 26]],
    ['order'],
  ],
  [
    'a bad change that gets out once the first wave is reverted',
    [change('bad', 10), change('v1', 20)],
    [
      ['a', 'bad', 11],
      ['a', 'v1', 21, 22],
      ['b', 'bad', 23],
      ['b', 'v1', 24, 25],
    ],
    ['order'],
  ],
  [
    'two updates at once, of different changes',
    [change('v2', 10), change('v3', 14)],
    [
      ['a', 'v2', 11, 12],
      ['b', 'v2', 13],
      ['a', 'v3', 15, 16],
      ['c', 'v3', 17, 18],
      ['b', 'v3', 19, 20],
    ],
    ['maxUpdate'],
  ],
  [
    'a workload that goes back to an overtaken change',
    [change('v2', 10), change('v3', 11)],
    [...pass('v3', 12), ['a', 'v2', 30, 31]],
    ['resurrected', 'lost'],
  ],
  [
    'a reverted change that arrives after the revert has finished',
    [change('v2', 10), change('v1', 13, 20)],
    [
      ['a', 'v2', 11, 12],
      ['a', 'v1', 14, 15],
      ['b', 'v2', 30, 31],
    ],
    ['resurrected', 'lost'],
  ],
  ['a change that misses a workload', [change('v2', 10)], pass('v2', 11).slice(0, 2), ['lost']],
])('%s', (_, changes, steps, kinds) => {
  expect(judge(changes, steps)).toEqual(kinds);
});
