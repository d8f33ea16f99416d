import type { Application } from '../argo/application.js';
import { basisOf } from '../argo/owners.js';
import type { ParentReading } from '../rollout/snapshot.js';
import type { Asking } from './asking.js';
import { ancestry, readOwner, type Owner } from './lineage.js';

interface Parent {
  readonly owner: Owner;
  readonly basis: string;
  reading: ParentReading;
  /** It is being read, or has been found to have moved. */
  busy?: boolean;
}

/** Keeps track of whether the parents' answers still stand, by reading them again on demand. */
export class ParentReadings {
  readonly #parents = new Map<string, Parent>();
  readonly #ownerOf = new Map<string, Owner>();
  #onMoved = () => {};

  constructor(
    private readonly asking: Asking,
    owners: readonly Owner[],
    private readonly onRead: () => void,
  ) {
    for (const owner of owners.filter((each) => each.above ?? each.key.kind === 'Application'))
      for (const { name } of owner.members) this.#ownerOf.set(name, owner);
  }

  get isEmpty(): boolean {
    return this.#parents.size === 0;
  }

  /** Notes what a parent answered for, and when it was asked. */
  add(owner: Owner, basis: string, startedAt: number, endedAt: number): void {
    this.#parents.set(owner.id, { owner, basis, reading: { parent: owner.id, startedAt, endedAt } });
  }

  readonly above = (member: string): ParentReading[] =>
    [...ancestry(this.#ownerOf.get(member))].flatMap(({ id }) => this.#parents.get(id)?.reading ?? []);

  /** Resolves when a parent is found with other sources or revisions, or cannot be read. */
  readonly moved = (): Promise<void> => new Promise((resolve) => (this.#onMoved = resolve));

  reread(ids: ReadonlySet<string>): void {
    for (const id of ids) {
      const parent = this.#parents.get(id);
      if (parent && !parent.busy) this.#read(parent).catch(() => this.#onMoved());
    }
  }

  async #read(parent: Parent): Promise<void> {
    const { client, signal, now } = this.asking;
    const startedAt = now();
    parent.busy = true;
    if (basisOf(await readOwner<Application>(client, parent.owner.key, signal)) !== parent.basis)
      return this.#onMoved();
    parent.reading = { ...parent.reading, startedAt, endedAt: now() };
    parent.busy = false;
    if (!signal.aborted) this.onRead();
  }
}
