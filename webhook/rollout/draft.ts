import type { WavePolicy } from '../../api/rollout-spec.js';
import type { RolloutStatus, WaveStatus } from '../../api/rollout-status.js';
import type { Tracked } from './fleet.js';
import type { Member } from './member.js';
import type { Reason } from './reasons.js';
import type { Action, Memory, Plan, Snapshot } from './snapshot.js';

/** Where a member stands in this pass. */
export interface Standing {
  readonly name: string;
  readonly tracked: Tracked;
  readonly member: Member;
  /** The change that is due to it, if any. */
  held?: Reason;
  /** What keeps that change from being released. */
  wait?: Reason;
  /** A change that it holds, but that is not due: it is newer than the batch, or was discarded. */
  queued?: Reason;
  /** What keeps it from being Ready on what it has been given. */
  trouble?: Reason;
  failed: boolean;
  /** It takes one of the wave's `maxUpdate` places. */
  updating: boolean;
  /** Why nothing waits for it. */
  excused?: Reason;
}

export interface Wave {
  readonly name: string;
  readonly index: number;
  readonly policy: WavePolicy;
  /** Its entry in the status that is being drafted. */
  readonly state: WaveStatus;
  readonly members: Standing[];
  /** Stands for the specs that its members' writers want. */
  readonly digest: string;
  /** Its `goodAt` as the pass began. */
  goodAt: number;
}

export const iso = (time: number): string => new Date(time).toISOString();

/** A plan in the making. It is private to one call of `plan`, whose rules each add to it. */
export class Draft {
  readonly status: RolloutStatus;
  readonly memory: Memory;
  waves: Wave[] = [];
  unplaced: Standing[] = [];
  /** Stands for the specs that all the members' writers want. */
  digest = '';
  readonly actions: Action[] = [];
  readonly measure: Plan['measure'][number][] = [];
  demand: Plan['demand'];
  wakeAt = Infinity;
  readonly #written = new Set<Tracked>();

  constructor(
    readonly snapshot: Snapshot,
    readonly now: number,
  ) {
    this.status = structuredClone(snapshot.rollout.status ?? {});
    this.memory = { ...snapshot.memory };
  }

  get spec() {
    return this.snapshot.rollout.spec;
  }

  get fleet() {
    return this.snapshot.fleet;
  }

  get hasBudget(): boolean {
    return this.actions.length < this.snapshot.budget;
  }

  /** Whether a time has come. If not, the rollout is planned again when it does. */
  reached(time: number): boolean {
    if (time > this.now) this.wakeAt = Math.min(this.wakeAt, time);
    return time <= this.now;
  }

  planAgain(): void {
    this.wakeAt = this.now;
  }

  /** Asks for one write to a member, unless one is under way or no more may start. */
  act({ tracked }: Standing, request: Action['request'], event?: Reason): boolean {
    const free = !tracked.writing && !this.#written.has(tracked) && this.reached(tracked.refused?.until ?? 0);
    if (!free || !this.hasBudget) return false;
    this.#written.add(tracked);
    this.actions.push({ tracked, request, event });
    return true;
  }

  /** A refresh that is already pending may have begun too early to count, so it is left to finish first. */
  refresh(standing: Standing): void {
    if (!standing.member.refreshing) this.act(standing, { action: 'refresh' });
  }

  /** Whether `promote` has waived a kind of wait. */
  skips(wait: string): boolean {
    return !!this.status.skipped?.waits.includes(wait);
  }

  some(test: (standing: Standing) => unknown): boolean {
    return this.waves.some((wave) => wave.members.some(test));
  }

  filter(test: (standing: Standing) => unknown, waves: readonly Wave[] = this.waves): Standing[] {
    const found: Standing[] = [];
    for (const wave of waves) for (const standing of wave.members) if (test(standing)) found.push(standing);
    return found;
  }

  find(name: string): Standing | undefined {
    return [...this.filter((each) => each.name === name), ...this.unplaced].find((each) => each.name === name);
  }
}
