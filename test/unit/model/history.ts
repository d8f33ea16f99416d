/** A version for each member. Versions are unique to the change that brought them, but a revert brings old ones back. */
export type Versions = Readonly<Record<string, number>>;

/** The successive states of something that reaches every member: their specs, or a Git branch. */
export class History {
  readonly states: { readonly versions: Versions; readonly at: number }[];
  #next = 1;

  constructor(
    names: readonly string[],
    private readonly now: () => number,
  ) {
    this.states = [{ versions: Object.fromEntries(names.map((name) => [name, 0])), at: 0 }];
  }

  get latest(): Versions {
    return this.states.at(-1)?.versions ?? {};
  }

  /** Negative versions never become Healthy. */
  change(names: readonly string[], bad = false): void {
    const version = (bad ? -1 : 1) * this.#next++;
    this.#push({ ...this.latest, ...Object.fromEntries(names.map((name) => [name, version])) });
  }

  revert(): void {
    this.#push(this.states.at(-2)?.versions ?? this.latest);
  }

  #push(versions: Versions): void {
    this.states.push({ versions, at: this.now() });
  }
}
