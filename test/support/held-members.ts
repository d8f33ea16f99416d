import { HOLD_ANNOTATION } from '../../api/names.js';
import type { RunResult } from '../../lab/run.js';
import type { ApplicationOptions } from './builders.js';
import { expect, type Application, type Story } from './harness.js';

/** Members `a` in wave 1 and `b` in wave 2, the last wave first. */
export const twoWaves = (t: Story, options: ApplicationOptions): [b: Application, a: Application] => [
  t.application('b', { wave: 2, ...options }),
  t.application('a', { wave: 1, ...options }),
];

export const holdOf = async (t: Story, short: string): Promise<string | undefined> =>
  (await t.app(short)).metadata.annotations?.[HOLD_ANNOTATION];

/** Waits for a command, which must exit with 0. */
export async function succeeds(command: Promise<RunResult>): Promise<RunResult> {
  const result = await command;
  expect(result.code, result.stderr).toBe(0);
  return result;
}

/** Waits for a command, which must fail with this in its message. */
export async function refused(command: Promise<RunResult>, message: string | RegExp): Promise<void> {
  const { code, stderr } = await command;
  expect(stderr).toMatch(message);
  expect(code).not.toBe(0);
}

/** Waits until the members are ready on an image with nothing held, and Argo CD has finished with them. */
export async function atRest(t: Story, image: string, names = ['a', 'b']): Promise<void> {
  await t.ready(image, names);
  for (const name of names) await t.eventually(async () => expect(await holdOf(t, name)).toBeUndefined());
  await t.synced(...names);
}

/** Waits for an Event with this reason, and gives its message. */
export function eventOn(t: Story, short: string, reason: string): Promise<string> {
  return t.eventually(async () => {
    const event = (await t.events(short)).find((each) => each.reason === reason);
    if (!event) throw new Error(`${short} has no ${reason} Event`);
    return event.message;
  });
}
