/** A pass costs more with more members. Resting this many times as long keeps its share of the thread constant. */
const REST_FACTOR = 12;
/** A pause for garbage collection must not be taken for the cost of a pass. */
const MAX_REST_MS = 250;
/** Node's timers overflow after 24 days. */
const MAX_DELAY_MS = 3_600_000;

/** Runs a rollout's passes when they are due, and folds a storm of events into a few of them. */
export class Pacer {
  #restUntil = 0;
  #dueAt = Infinity;
  #cancel?: () => void;

  constructor(
    private readonly now: () => number,
    private readonly pass: () => void,
  ) {}

  /** Asks for a pass at a time, or at the end of the rest if that is later. The earliest request stands. */
  runAt(time: number): void {
    if (time >= this.#dueAt) return;
    this.#dueAt = time;
    this.#schedule();
  }

  /** Cuts the rest short. */
  hurry(): void {
    this.#restUntil = 0;
    if (this.#dueAt < Infinity) this.#schedule();
  }

  #schedule(): void {
    this.#cancel?.();
    const delay = Math.min(Math.max(this.#dueAt, this.#restUntil) - this.now(), MAX_DELAY_MS);
    if (delay <= 0) {
      const immediate = setImmediate(() => this.#run());
      this.#cancel = () => clearImmediate(immediate);
    } else {
      const timeout = setTimeout(() => this.#run(), Math.ceil(delay)).unref();
      this.#cancel = () => clearTimeout(timeout);
    }
  }

  #run(): void {
    const startedAt = this.now();
    this.#dueAt = Infinity;
    this.pass();
    const endedAt = this.now();
    this.#restUntil = endedAt + Math.min((endedAt - startedAt) * REST_FACTOR, MAX_REST_MS);
    if (this.#dueAt < Infinity) this.#schedule();
  }
}
