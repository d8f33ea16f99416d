import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';

const RETRY_PAUSES_MS = [1000, 5000, 25_000];
const TIMEOUT_MS = 10_000;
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

/** Posts notifications to one JSON webhook, in order for each rollout. Nothing ever waits for it. */
export class Notifier {
  readonly #tails = new Map<string, Promise<void>>();
  readonly #stop = new AbortController();
  #pending = 0;

  constructor(
    private readonly url: (() => Promise<string | undefined>) | undefined,
    private readonly log: Logger,
    private readonly pauses = RETRY_PAUSES_MS,
  ) {}

  send(notification: Notification): void {
    if (!this.url || this.#pending >= MAX_PENDING) return;
    const { event, namespace, rollout, message } = notification;
    const key = `${namespace}/${rollout}`;
    const body = JSON.stringify({
      text: escaped(`Rollout ${key} ${event}: ${message}`),
      mrkdwn: false,
      ...notification,
    });
    this.#pending++;
    const tail = (this.#tails.get(key) ?? Promise.resolve()).then(async () => {
      if (!(await this.#deliver(body)) && !this.#stop.signal.aborted)
        this.log.warn({ namespace, rollout, event }, 'could not send a notification');
      this.#pending--;
      if (this.#tails.get(key) === tail) this.#tails.delete(key);
    });
    this.#tails.set(key, tail);
  }

  close(): void {
    this.#stop.abort();
  }

  /** Errors are not logged, because they name the URL, which is a secret. */
  async #deliver(body: string): Promise<boolean> {
    for (const pause of [0, ...this.pauses]) {
      try {
        await sleep(pause, undefined, { signal: this.#stop.signal });
        const url = await this.url?.();
        if (!url) return true;
        const signal = AbortSignal.any([this.#stop.signal, AbortSignal.timeout(TIMEOUT_MS)]);
        const headers = { 'content-type': 'application/json' };
        const response = await fetch(url, { method: 'POST', headers, body, signal, redirect: 'error' });
        await response.body?.cancel();
        if (response.status < 500 && response.status !== 429) return response.ok;
      } catch {
        // Tried again below.
      }
    }
    return false;
  }
}
