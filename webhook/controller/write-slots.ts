/** One rollout can use only an eighth of the slots, so a huge one does not delay a small one. */
const PER_ROLLOUT = 8;
const IN_ALL = 64;

/** Bounds the writes to members that are in flight. Nothing queues: a rollout plans only as many as it may send. */
export class WriteSlots {
  #used = 0;
  readonly #waiting = new Set<() => void>();

  /** How many more writes a rollout may start. If others hold them all, `wake` is called when its turn comes. */
  available(inFlight: number, wake: () => void): number {
    if (this.#used >= IN_ALL) this.#waiting.add(wake);
    return Math.min(PER_ROLLOUT - inFlight, IN_ALL - this.#used);
  }

  async use(write: () => Promise<void>): Promise<void> {
    this.#used++;
    try {
      await write();
    } finally {
      this.#used--;
      // A rollout that is woken may turn out to have nothing to write, so the last write wakes all the rest.
      for (const wake of [...this.#waiting].slice(0, this.#used > 0 ? 2 : undefined)) {
        this.#waiting.delete(wake);
        wake();
      }
    }
  }
}
