import { COMMAND_PREFIX, PAUSED_ANNOTATION } from '../../api/names.js';
import type { RolloutObject, RolloutStatus } from '../../api/rollout-status.js';
import { canonical } from '../argo/spec.js';
import { hasStatus, type KubeClient } from '../kube/client.js';
import { WAVE_ROLLOUTS } from '../kube/resources.js';
import { commandsOf } from '../rollout/steering.js';

const text = (value: unknown) => JSON.stringify(canonical(value ?? {}, true));

/** What a successor must know before anything is done on the strength of it. */
function decisions({ change, previousGoodAt, rollback, batch, commands }: RolloutStatus = {}): string {
  return text([change?.startedAt, previousGoodAt, rollback, batch, commands]);
}

/** What is worth a write of its own at once. Counts and messages change with every member, and can wait a moment. */
function milestones(status: RolloutStatus = {}): string {
  const { phase, wave, observedGeneration, waves = [] } = status;
  return (
    decisions(status) + text([phase, wave, observedGeneration, waves.map(({ pending, checks }) => [pending, checks])])
  );
}

/** A WaveRollout as it is stored, and the status that planning has reached since. */
export class StatusStore {
  #stored?: RolloutObject;
  #planned?: RolloutStatus;
  /** The statuses that this replica last read or sent. Any other was written by someone else. */
  #known: string[] = [];

  constructor(private readonly client: KubeClient) {}

  get stored(): RolloutObject | undefined {
    return this.#stored;
  }

  /** The object to plan from. */
  get current(): RolloutObject | undefined {
    return this.#stored && { ...this.#stored, status: this.#planned ?? this.#stored.status };
  }

  get unsaved(): 'decisions' | 'milestones' | 'details' | undefined {
    const [planned, stored] = [this.#planned, this.#stored?.status];
    if (!planned || text(planned) === text(stored)) return undefined;
    if (decisions(planned) !== decisions(stored)) return 'decisions';
    return milestones(planned) === milestones(stored) ? 'details' : 'milestones';
  }

  /** Takes in a version from the watch or from a call, whichever is the newer. */
  see(object: RolloutObject | undefined): void {
    const same = object && object.metadata.uid === this.#stored?.metadata.uid;
    if (same && BigInt(object.metadata.resourceVersion) <= BigInt(this.#stored?.metadata.resourceVersion ?? 0)) return;
    if (!same || !this.#known.includes(text(object.status)))
      [this.#planned, this.#known] = [undefined, [text(object?.status)]];
    this.#stored = object;
  }

  plan(status: RolloutStatus | undefined): void {
    this.#planned = status;
  }

  async reload(signal: AbortSignal): Promise<void> {
    if (this.#stored) this.see(await this.client.find(WAVE_ROLLOUTS, this.#stored.metadata, { signal }));
  }

  /** Stores the planned status, and returns it with the one that it replaced. After a conflict, returns nothing. */
  async save(signal: AbortSignal): Promise<[RolloutStatus, RolloutStatus] | undefined> {
    const [stored, status] = [this.#stored, this.#planned];
    if (!stored || !status) return undefined;
    this.#known = [text(stored.status), ...this.#known.slice(-2), text(status)];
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
