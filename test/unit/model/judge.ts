import { parseDuration } from '../../../api/duration.js';
import type { RolloutSpec } from '../../../api/rollout-spec.js';
import type { Manifests, Observer, Workload } from './argo.js';
import type { History } from './history.js';

type Axis = keyof Manifests;

interface Run {
  readonly workload: Manifests;
  healthyAt: number;
  endedAt: number;
}

/** Judges the promises from the workloads alone, and throws at the first that is broken. */
export class Judge implements Observer {
  readonly #runs = new Map<string, Run[]>();
  /** A rollback is not paced, and what it starts may still be starting when the next change goes out. */
  #rolledBack = false;
  readonly #revisions = new Map<string, number>();
  /** The version in each member's latest accepted write. */
  readonly written = new Map<string, number>();
  /** When each approval was given. */
  readonly approvals: number[] = [];

  constructor(
    private readonly waves: readonly (readonly string[])[],
    private readonly histories: Readonly<Record<Axis, History>>,
    private readonly spec: RolloutSpec,
    private readonly now: () => number,
  ) {}

  received(name: string, workload: Workload, { revision, rollback }: { revision: number; rollback: boolean }): void {
    const runs = this.#runs.get(name) ?? [];
    const last = runs.at(-1);
    if (!rollback) {
      for (const axis of ['spec', 'edit', 'git'] as const)
        if (workload[axis] !== last?.workload[axis]) this.#checkOrder(name, axis, workload[axis]);
      if (revision < (this.#revisions.get(name) ?? 0)) throw new Error(`${name} went back to commit ${revision}`);
    }
    this.#revisions.set(name, revision);
    if (last) last.endedAt = this.now();
    this.#runs.set(name, [...runs, { workload, healthyAt: Infinity, endedAt: Infinity }]);
    this.#rolledBack ||= rollback;
    if (!this.#rolledBack) this.#checkMaxUpdate(name);
  }

  becameHealthy(name: string): void {
    this.#runs.get(name)!.at(-1)!.healthyAt = this.now();
  }

  /** Promise 1: some state has this version for the member, and every earlier member has been Ready on its part of it. */
  #checkOrder(name: string, axis: Axis, version: number): void {
    const index = this.waves.findIndex((wave) => wave.includes(name));
    const soak = parseDuration(this.spec.defaults?.soak ?? '0s');
    const approvedAt = this.spec.waves?.[index]?.approval ? Math.max(-1, ...this.approvals) : Infinity;
    const states = this.histories[axis].states.filter(({ versions }) => versions[name] === version);
    // An approval is of the wave's own part, and outlasts a fix to an earlier wave.
    const approved = states.some(({ at }) => at <= approvedAt);
    const passed = states.some(({ versions, at }) =>
      this.waves
        .slice(0, index)
        .flat()
        .every((earlier) =>
          this.#runs
            .get(earlier)
            ?.some(
              ({ workload, healthyAt, endedAt }) =>
                workload[axis] === versions[earlier] &&
                endedAt >= at &&
                healthyAt + soak <= Math.min(endedAt, this.now()),
            ),
        ),
    );
    if (!passed || !approved) throw new Error(`${name} received ${axis} version ${version} out of turn`);
  }

  #checkMaxUpdate(name: string): void {
    const limit = this.spec.defaults?.maxUpdate;
    const wave = this.waves.find((each) => each.includes(name)) ?? [];
    const busy = wave.filter(
      (each) => (this.#runs.get(each)?.at(-1)?.workload as Workload | undefined)?.health === 'Progressing',
    );
    if (typeof limit === 'number' && busy.length > limit) throw new Error(`${busy.join(' and ')} are updating at once`);
  }
}
