import type { WavePolicy } from '../../api/rollout-spec.js';
import type { RolloutStatus, WaveStatus } from '../../api/rollout-status.js';
import type { Tracked } from './tracker.js';
import type { Assessment, Lineup, Standing, Test } from './lineup.js';
import type { Reason } from './reasons.js';
import type { Action, Memory, Plan, Snapshot } from './snapshot.js';

export interface Wave {
  readonly name: string;
  readonly index: number;
  readonly policy: WavePolicy;
  /** Its entry in the status that is being drafted. */
  readonly state: WaveStatus;
  readonly lineup: Lineup;
  readonly members: readonly Standing[];
  /** Stands for the specs that its members' writers want. */
  readonly digest: string;
  /** Its `goodAt` as the pass began. */
  goodAt: number;
  /** What its held members wait for, if it is not its turn. */
  wait?: Reason;
}

export const waitOf = (wave: Wave, { held, wait }: Standing): Reason | undefined => wait ?? (held && wave.wait);

export const iso = (time: number): string => new Date(time).toISOString();

/** A plan in the making. It is private to one call of `plan`, whose rules each add to it. */
export class Draft {
  readonly status: RolloutStatus;
  readonly memory: Memory;
  waves: Wave[] = [];
  unplaced: Assessment[] = [];
  /** Stands for the specs that all the members' writers want. */
  digest = '';
  readonly actions: Action[] = [];
  readonly measure: Plan['measure'][number][] = [];
  readonly reread = new Set<string>();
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

  get tracker() {
    return this.snapshot.tracker;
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
  act({ tracked }: Pick<Standing, 'tracked'>, request: Action['request'], event?: Reason): boolean {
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

  some(test: Test): boolean {
    return this.waves.some(({ lineup }) => lineup.where(test).length > 0);
  }

  filter(test: Test, waves: readonly Wave[] = this.waves): Standing[] {
    return ([] as Standing[]).concat(...waves.map(({ lineup }) => lineup.where(test)));
  }

  find(name: string): Standing | undefined {
    return [...this.filter((each) => each.name === name), ...this.unplaced].find((each) => each.name === name);
  }
}
