import { constants } from 'node:os';
import { formatDuration } from '../api/duration.js';

/** The longest that a timer can run. */
const MAX_DELAY_MS = 2 ** 31 - 1;
const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** An error that ends the process with an exit code of its own. */
export class Exit extends Error {
  constructor(
    message: string,
    readonly exitCode: number,
  ) {
    super(message);
  }
}

/**
 * Runs `work` with a signal that aborts on Ctrl-C or after the timeout, so that it can tidy up first.
 * A second Ctrl-C ends the process at once.
 */
export async function patiently<T>(
  timeoutMs: number | undefined,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const controller = new AbortController();
  const interrupt = (name: (typeof SIGNALS)[number]) =>
    controller.abort(new Exit('interrupted', 128 + constants.signals[name]));
  const expire = (after: number) =>
    controller.abort(new DOMException(`timed out after ${formatDuration(after)}`, 'TimeoutError'));
  const timer = timeoutMs === undefined ? undefined : setTimeout(expire, Math.min(timeoutMs, MAX_DELAY_MS), timeoutMs);
  for (const name of SIGNALS) process.once(name, interrupt);
  try {
    return await work(controller.signal);
  } catch (error) {
    const reason: unknown = controller.signal.reason;
    throw reason instanceof Exit && error instanceof Error ? new Exit(error.message, reason.exitCode) : error;
  } finally {
    clearTimeout(timer);
    for (const name of SIGNALS) process.off(name, interrupt);
  }
}
