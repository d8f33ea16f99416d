const MIN_BACKOFF_MS = 100;
const MAX_BACKOFF_MS = 5000;

/** Runs one step at a time: when woken, after the delay that the last step asked for, or with backoff after an error. */
export class ReconcileLoop {
  #timer?: NodeJS.Timeout;
  #running?: Promise<void>;
  #woken = false;
  #stopped = false;
  #backoff = MIN_BACKOFF_MS;

  /** @param step Returns the milliseconds until it should run again. */
  constructor(
    private readonly step: () => Promise<number>,
    private readonly onError: (error: unknown) => void,
  ) {}

  wake(): void {
    if (this.#stopped) return;
    clearTimeout(this.#timer);
    this.#woken = true;
    this.#running ??= this.#run();
  }

  /** Waits for the step under way. */
  async stop(): Promise<void> {
    this.#stopped = true;
    clearTimeout(this.#timer);
    await this.#running;
  }

  async #run(): Promise<void> {
    let delay: number;
    do {
      this.#woken = false;
      delay = await this.#attempt();
    } while (this.#woken && !this.#stopped);
    this.#running = undefined;
    if (!this.#stopped) this.#timer = setTimeout(() => this.wake(), Math.max(0, Math.ceil(delay)));
  }

  async #attempt(): Promise<number> {
    try {
      const delay = await this.step();
      this.#backoff = MIN_BACKOFF_MS;
      return delay;
    } catch (error) {
      if (!this.#stopped) this.onError(error);
      const delay = this.#backoff;
      this.#backoff = Math.min(delay * 2, MAX_BACKOFF_MS);
      return delay;
    }
  }
}
