import { setTimeout as sleep } from 'node:timers/promises';

export interface WaitOptions {
  /** Milliseconds. @default 60000 */
  timeout?: number;
  /** Milliseconds between tries. @default 100 */
  interval?: number;
  /** Gives up early, with the signal's reason. */
  signal?: AbortSignal;
}

/** Tries until `attempt` returns without throwing, and gives its value. At the timeout, throws its last error. */
export async function eventually<T>(attempt: () => T | Promise<T>, options: WaitOptions = {}): Promise<T> {
  const { timeout = 60_000, interval = 100, signal } = options;
  const deadline = performance.now() + timeout;
  for (;;) {
    signal?.throwIfAborted();
    try {
      return await attempt();
    } catch (error) {
      if (performance.now() > deadline) throw error;
    }
    await sleep(interval);
  }
}

/** Tries again and again for `duration` milliseconds, and throws as soon as `attempt` does. */
export async function consistently(attempt: () => unknown, duration = 2000): Promise<void> {
  const deadline = performance.now() + duration;
  await attempt();
  while (performance.now() < deadline) {
    await sleep(200);
    await attempt();
  }
}
