import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';

const TIMINGS = { retryPausesMs: [1000, 5000, 25_000], timeoutMs: 10_000 };
const MAX_PENDING = 1000;

export interface Notification {
  readonly event: string;
  readonly namespace: string;
  readonly rollout: string;
  readonly wave?: string;
  readonly message: string;
}

/** Slack reads these three as markup, and mentions and links are made of them. */
const escaped = (text: string) => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');

/** Why one attempt failed, in words that do not name the URL, which is a secret. */
interface Failure {
  readonly cause: string;
  readonly final?: boolean;
}

/** Posts notifications to one JSON webhook, in order for each rollout. Nothing ever waits for it. */
export class Notifier {
  readonly #tails = new Map<string, Promise<void>>();
  readonly #stop = new AbortController();
  #pending = 0;

  constructor(
    private readonly url: (() => Promise<string | undefined>) | undefined,
    private readonly log: Logger,
    private readonly timings = TIMINGS,
  ) {
    // Every rollout that is between attempts listens to it.
    setMaxListeners(0, this.#stop.signal);
  }

  send(notification: Notification): void {
    if (!this.url) return;
    const { event, namespace, rollout, message } = notification;
    const giveUp = (cause: string) =>
      this.log.warn({ namespace, rollout, event, cause }, 'could not send a notification');
    if (this.#pending >= MAX_PENDING) return giveUp('too many are waiting');
    const key = `${namespace}/${rollout}`;
    const text = escaped(`Rollout ${key} ${event}: ${message}`);
    const body = JSON.stringify({ text, mrkdwn: false, ...notification });
    this.#pending++;
    const tail = (this.#tails.get(key) ?? Promise.resolve()).then(async () => {
      const failure = await this.#deliver(body).catch(() => ({ cause: 'Wavegate is stopping' }));
      if (failure) giveUp(failure.cause);
      this.#pending--;
      if (this.#tails.get(key) === tail) this.#tails.delete(key);
    });
    this.#tails.set(key, tail);
  }

  close(): void {
    this.#stop.abort();
  }

  async #deliver(body: string): Promise<Failure | undefined> {
    let failure: Failure | undefined;
    for (const pause of [0, ...this.timings.retryPausesMs]) {
      await sleep(pause, undefined, { signal: this.#stop.signal });
      failure = await this.#post(body);
      if (!failure || failure.final) break;
    }
    return failure;
  }

  async #post(body: string): Promise<Failure | undefined> {
    const signal = AbortSignal.timeout(this.timings.timeoutMs);
    try {
      const url = await this.url?.();
      if (!url) return undefined;
      const headers = { 'content-type': 'application/json' };
      const response = await fetch(url, { method: 'POST', headers, body, signal, redirect: 'manual' });
      await response.body?.cancel();
      const { ok, status } = response;
      return ok ? undefined : { cause: `status ${status}`, final: status < 500 && status !== 429 };
    } catch (error) {
      const { code, cause } = error as NodeJS.ErrnoException & { cause?: NodeJS.ErrnoException };
      return { cause: signal.aborted ? 'no answer in time' : (code ?? cause?.code ?? 'the URL cannot be used') };
    }
  }
}
