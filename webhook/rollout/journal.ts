/** With more changes than this between two passes, starting afresh is no dearer than reading them. */
const MAX_ENTRIES = 4096;

/** Which items have changed, in order, for readers that each remember how far they have got. */
export class Journal<Item> {
  #entries: Item[] = [];
  #first = 0;

  get version(): number {
    return this.#first + this.#entries.length;
  }

  note(item: Item): void {
    if (this.#entries.push(item) > MAX_ENTRIES) this.#first += this.#entries.splice(0, MAX_ENTRIES / 2).length;
  }

  /** Notes a change after which every reader must start afresh. */
  noteUpheaval(): void {
    [this.#first, this.#entries] = [this.version + 1, []];
  }

  /** Undefined if the journal does not reach back that far. */
  since(version: number): readonly Item[] | undefined {
    return version < this.#first ? undefined : this.#entries.slice(version - this.#first);
  }
}
