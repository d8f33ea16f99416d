/** A pass costs more with more members. Resting this many times as long keeps its share of the thread constant. */
const REST_FACTOR = 12;
/** A pause for garbage collection must not be taken for the cost of a pass. */
const MAX_REST_MS = 250;
/** Node's timers overflow after 24 days. */
const MAX_DELAY_MS = 3_600_000;

/** Runs one pass in each turn of the event loop, so that admission is answered while a thousand rollouts are due. */
export class PassQueue {
  readonly #urgent = new Set<() => void>();
  readonly #others = new Set<() => void>();
  #scheduled = false;

  add(pass: () => void, urgent: boolean): void {
    (urgent ? this.#urgent : this.#others).add(pass);
    this.#schedule();
  }

  #schedule(): void {
    if (this.#scheduled || this.#urgent.size + this.#others.size === 0) return;
    this.#scheduled = true;
    setImmediate(() => {
      const [pass] = this.#urgent.size > 0 ? this.#urgent : this.#others;
      this.#urgent.delete(pass!);
      this.#others.delete(pass!);
      this.#scheduled = false;
      this.#schedule();
      pass!();
    });
  }
}

/** Runs a rollout's passes when they are due, and folds a storm of events into a few of them. */
export class Pacer {
  #restUntil = 0;
  #dueAt = Infinity;
  #passing = false;
  #timeout?: NodeJS.Timeout;

  constructor(
    private readonly now: () => number,
    private readonly queue: PassQueue,
    private readonly pass: () => void,
  ) {}

  /** Asks for a pass at a time, or at the end of the rest if that is later. The earliest request stands. */
  runAt(time: number): void {
    if (time >= this.#dueAt) return;
    this.#dueAt = time;
    // A pass that asks for another gets it after its rest.
    if (!this.#passing) this.#schedule();
  }

  /** Asks for a pass at once, with no rest and ahead of other rollouts'. */
  hurry(): void {
    this.#dueAt = 0;
    this.queue.add(this.#run, true);
  }

  #schedule(): void {
    clearTimeout(this.#timeout);
    const delay = Math.min(Math.max(this.#dueAt, this.#restUntil) - this.now(), MAX_DELAY_MS);
    if (delay <= 0) this.queue.add(this.#run, false);
    else this.#timeout = setTimeout(() => this.queue.add(this.#run, false), Math.ceil(delay)).unref();
  }

  readonly #run = (): void => {
    const startedAt = this.now();
    clearTimeout(this.#timeout);
    [this.#dueAt, this.#passing] = [Infinity, true];
    this.pass();
    this.#passing = false;
    const endedAt = this.now();
    this.#restUntil = endedAt + Math.min((endedAt - startedAt) * REST_FACTOR, MAX_REST_MS);
    if (this.#dueAt < Infinity) this.#schedule();
  };
}
