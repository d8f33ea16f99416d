import { onTestFinished } from 'vitest';
import type { Story } from '../support/harness.js';

export const PAIR = ['wavegate-0', 'wavegate-1'];

/** Stops Wavegate for this test, and puts the usual one back afterwards. */
export async function takeOver(t: Story, beforeRestart?: () => Promise<unknown>): Promise<void> {
  onTestFinished(async () => {
    await t.control.stop('wavegate');
    await beforeRestart?.();
    await t.control.start('wavegate');
  });
  await t.control.stop('wavegate');
}

export async function startPair(t: Story, args: string[]): Promise<void> {
  await Promise.all(PAIR.map((name) => t.control.start(name, { args })));
}

export const replica = (t: Story, name: string) => t.lab.replicas.find((each) => each.name === name)!;

/** The sum of a metric's series. */
export async function metric(t: Story, name: string, series: string): Promise<number> {
  const text = await (await fetch(`http://127.0.0.1:${replica(t, name).metricsPort}/metrics`)).text();
  const lines = text.split('\n').filter((line) => line.startsWith(series));
  return lines.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
}
