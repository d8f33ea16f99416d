import { isDeepStrictEqual } from 'node:util';
import { COMMAND_PREFIX, PAUSED_ANNOTATION } from '../../api/names.js';
import type { RolloutObject, RolloutStatus } from '../../api/rollout-status.js';
import { canonical, digestOf } from '../argo/spec.js';
import { hasStatus, type KubeClient } from '../kube/client.js';
import { WAVE_ROLLOUTS } from '../kube/resources.js';
import { commandsOf } from '../rollout/steering.js';

const digest = (value: unknown) => digestOf(JSON.stringify(canonical(value, true)));

/** A status as digests, for the three degrees of how soon a change to it must be stored. */
function digestsOf(status: RolloutStatus = {}) {
  const { change, previousGoodAt, rollback, batch, commands, phase, wave, observedGeneration, waves = [] } = status;
  return {
    // What a successor must know before anything is done on the strength of it.
    decisions: digest([change?.startedAt, previousGoodAt, rollback, batch, commands]),
    // What is worth a write of its own at once.
    milestones: digest([phase, wave, observedGeneration, waves.map(({ pending, checks }) => [pending, checks])]),
    // Counts and messages change with every member, and can wait a moment.
    details: digest(status),
  };
}

const DEGREES = ['decisions', 'milestones', 'details'] as const;

/** What planning reads of a WaveRollout, besides its status. */
const inputsOf = (object?: RolloutObject) => [object?.metadata.generation, object?.metadata.annotations];

/** Who owns which field takes as much memory as all the rest, and a write to the status leaves it as it is. */
export const withoutOwnership = (object: RolloutObject): RolloutObject =>
  ({ ...object, metadata: { ...object.metadata, managedFields: undefined } }) as RolloutObject;

/** A WaveRollout as it is stored, and the status that planning has reached since. */
export class StatusStore {
  #stored?: RolloutObject;
  #storedDigests = digestsOf();
  #planned?: { readonly status: RolloutStatus; readonly digests: ReturnType<typeof digestsOf> };
  /** The statuses that this replica last read or sent. Any other was written by someone else. */
  #known: string[] = [];

  constructor(private readonly client: KubeClient) {}

  get stored(): RolloutObject | undefined {
    return this.#stored;
  }

  /** The object to plan from. */
  get current(): RolloutObject | undefined {
    return this.#stored && { ...this.#stored, status: this.#planned?.status ?? this.#stored.status };
  }

  get unsaved(): (typeof DEGREES)[number] | undefined {
    const planned = this.#planned?.digests;
    return planned && DEGREES.find((degree) => planned[degree] !== this.#storedDigests[degree]);
  }

  /** Takes in a version from the watch or from a call, whichever is the newer. Says whether it has news for planning. */
  see(object: RolloutObject | undefined): boolean {
    const before = this.#stored;
    const same = object && object.metadata.uid === before?.metadata.uid;
    if (same && BigInt(object.metadata.resourceVersion) <= BigInt(before.metadata.resourceVersion)) return false;
    [this.#stored, this.#storedDigests] = [object && withoutOwnership(object), digestsOf(object?.status)];
    if (same && this.#known.includes(this.#storedDigests.details))
      return !isDeepStrictEqual(inputsOf(before), inputsOf(object));
    [this.#planned, this.#known] = [undefined, [this.#storedDigests.details]];
    return true;
  }

  plan(status: RolloutStatus | undefined): void {
    this.#planned = status && { status, digests: digestsOf(status) };
  }

  async reload(signal: AbortSignal): Promise<void> {
    if (this.#stored) this.see(await this.client.find(WAVE_ROLLOUTS, this.#stored.metadata, { signal }));
  }

  /** Stores the planned status, and returns it with the one that it replaced. After a conflict, returns nothing. */
  async save(signal: AbortSignal): Promise<[RolloutStatus, RolloutStatus] | undefined> {
    if (!this.#stored || !this.#planned) return undefined;
    const [stored, { status, digests }] = [this.#stored, this.#planned];
    this.#known = [this.#storedDigests.details, ...this.#known.slice(-2), digests.details];
    try {
      this.see(await this.client.replace(WAVE_ROLLOUTS, { ...stored, status }, { subresource: 'status', signal }));
      return [stored.status ?? {}, status];
    } catch (error) {
      if (!hasStatus(error, 404, 409)) throw error;
      await this.reload(signal);
      return undefined;
    }
  }

  /** The annotations to change: those of commands whose results are stored go, and a pause is noted for backups. */
  get annotationChanges(): Record<string, string | null> | undefined {
    if (!this.#stored) return undefined;
    const { metadata, status: { commands, paused } = {} } = this.#stored;
    const finished = commandsOf(this.#stored).filter(([id]) => commands?.some((done) => done.id === id));
    if (finished.length === 0 && (!paused || metadata.annotations?.[PAUSED_ANNOTATION] !== undefined)) return undefined;
    const removals = Object.fromEntries(finished.map(([id]) => [COMMAND_PREFIX + id, null]));
    return { ...removals, [PAUSED_ANNOTATION]: paused?.by ?? null };
  }

  async annotate(signal: AbortSignal): Promise<void> {
    const patch = { metadata: { annotations: this.annotationChanges } };
    if (this.#stored) this.see(await this.client.patch(WAVE_ROLLOUTS, this.#stored.metadata, patch, { signal }));
  }
}
