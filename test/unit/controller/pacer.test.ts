import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { Pacer, PassQueue } from '../../../webhook/controller/pacer.js';

test('rollouts that are due together take one turn each, and a hurried one goes first', async () => {
  const [queue, ran] = [new PassQueue(), [] as string[]];
  const pacers = ['a', 'b', 'c'].map((name) => new Pacer(Date.now, queue, () => ran.push(name)));
  for (const pacer of [...pacers, ...pacers]) pacer.runAt(0);
  pacers[2]!.hurry();
  await nextTurn();
  expect(ran).toEqual(['c']);
  for (let turn = 0; turn < 5; turn++) await nextTurn();
  expect(ran).toEqual(['c', 'a', 'b']);
});

test('a costly pass that asks for another rests first, unless it is hurried', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  let [time, passes] = [0, 0];
  const pacer = new Pacer(
    () => time,
    new PassQueue(),
    () => {
      [time, passes] = [time + 10, passes + 1];
      pacer.runAt(0);
    },
  );
  const after = async (milliseconds: number) => {
    time += milliseconds;
    vi.advanceTimersByTime(milliseconds);
    for (let turn = 0; turn < 3; turn++) await nextTurn();
    return passes;
  };
  pacer.runAt(0);
  const counts = [await after(0), await after(119), await after(1)];
  pacer.hurry();
  counts.push(await after(0));
  vi.useRealTimers();
  expect(counts).toEqual([1, 1, 2, 3]);
});
