import type { RolloutSpec } from '../../../api/rollout-spec.js';
import { ApiServer } from './api-server.js';
import { Argo, valuesOf } from './argo.js';
import { Controller } from './controller.js';
import { History, type Versions } from './history.js';
import { Judge } from './judge.js';
import { declare, edit, isHolding, manifest, WRITERS, type WriterName } from './writers.js';

export const SETTLE_MS = 5000;

export interface Setup {
  /** How many members each wave has. */
  readonly sizes: readonly number[];
  readonly writer: WriterName;
  readonly spec: RolloutSpec;
  readonly seed: number;
}

/** One rollout with everything around it, moved on by one randomly chosen step at a time. */
export class World {
  readonly waves: string[][];
  readonly names: string[];
  #time = Date.UTC(2030, 0, 1);
  readonly now = (): number => (this.#time += 0.01);
  readonly api = new ApiServer(this.now);
  readonly specs: History;
  readonly edits: History;
  readonly git: History;
  readonly judge: Judge;
  readonly argo: Argo;
  readonly controller: Controller;
  /** The owner goes on writing, but can be neither asked nor read. */
  ownerIsSilent = false;
  /** The longest that a step takes. */
  stepMs = 150;
  #seed: number;
  /** The writer's pass under way, and when the last finished one began. */
  #pass?: { versions: Versions; left: string[]; startedAt: number };
  #passedAt = 0;
  #sent?: Versions;
  #editsLeft: string[] = [];
  #paces: number[] = [];

  constructor(readonly setup: Setup) {
    this.#seed = setup.seed;
    this.waves = setup.sizes.map((size, wave) => Array.from({ length: size }, (_, index) => `w${wave}-${index}`));
    this.names = this.waves.flat();
    [this.specs, this.edits, this.git] = [0, 1, 2].map(() => new History(this.names, this.now)) as [
      History,
      History,
      History,
    ];
    const spec = { settle: `${SETTLE_MS}ms`, ...setup.spec };
    this.judge = new Judge(this.waves, { spec: this.specs, edit: this.edits, git: this.git }, spec, this.now);
    this.argo = new Argo(this.api, this.git, this.now, this.judge);
    this.controller = new Controller(this.api, spec, this.now);
  }

  random(below: number): number {
    this.#seed = (Math.imul(this.#seed, 1_103_515_245) + 12_345) >>> 0;
    return (this.#seed >>> 8) % below;
  }

  /** Races show when one actor is much slower than the others. A writer that cannot be asked must stay within `settle`. */
  changePace(): void {
    this.#paces = [0, 1, 2, 3].map(() => [1, 1, 6, 30][this.random(4)] ?? 1);
  }

  /** An image updater's burst, last wave first. */
  editAll(): void {
    if (this.api.objects.size < this.names.length) return;
    this.edits.change(this.names);
    this.#editsLeft = [...this.names];
  }

  approve(): void {
    for (const { name, pending } of this.controller.status.waves ?? []) {
      if (!pending) continue;
      this.judge.approvals.push(this.now());
      this.controller.send({ verb: 'approve', wave: name, change: pending });
    }
  }

  /** Takes up to this many steps. Time passes when nothing else can happen, but for no longer than `idleMs` in all. */
  run(steps: number, idleMs = 60_000): void {
    for (let [taken, idle] = [0, 0]; taken < steps; taken++) {
      const bursts = [...this.#writerSteps(), ...(this.#editsLeft.length > 0 ? [() => this.#edit()] : [])];
      const actors = [bursts, this.argo.steps(), this.controller.steps(), this.#answerSteps()];
      const possible = actors.flatMap((each, index) =>
        Array.from({ length: this.#paces[index] ?? 1 }, () => each).flat(),
      );
      if (possible.length === 0) {
        const wait = this.controller.wakeAt - this.#time;
        if (idle + wait > idleMs) return this.wait(Number.isFinite(wait) ? idleMs - idle : 0);
        this.wait(wait);
        idle += wait;
        continue;
      }
      possible[this.random(possible.length)]?.();
      // The writes of one burst are less than `settle` apart, by definition.
      this.#time += this.random(Math.min(this.stepMs, bursts.length > 0 ? 10 : Infinity));
    }
  }

  wait(milliseconds: number): void {
    this.#time += milliseconds;
  }

  /** Argo CD's own poll, which a member makes minutes apart from the others. */
  poll(names = this.names): void {
    for (const name of names) this.argo.compare(name, true);
  }

  /** What each member runs, with how it fares. */
  get running() {
    return Object.fromEntries(this.argo.workloads);
  }

  /** What each member would run with no gate. */
  get wanted() {
    const of = (name: string) => ({
      spec: this.specs.latest[name],
      edit: this.edits.latest[name],
      git: this.git.latest[name],
      health: 'Healthy',
    });
    return Object.fromEntries(this.names.map((name) => [name, of(name)]));
  }

  #edit(): void {
    const name = this.#editsLeft.pop() ?? '';
    edit(this.api, name, this.edits.latest[name] ?? 0);
  }

  #writerSteps(): (() => void)[] {
    if (this.#pass) return [() => this.#writeOne()];
    const asked = WRITERS[this.setup.writer].owner && (this.controller.asking?.startedAt ?? 0) > this.#passedAt;
    if (!asked && this.#sent === this.specs.latest) return [];
    return [() => (this.#pass = { versions: this.specs.latest, left: [...this.names], startedAt: this.now() })];
  }

  #writeOne(): void {
    const { versions, left, startedAt } = this.#pass!;
    const [name = ''] = left.splice(this.random(left.length), 1);
    const index = this.waves.findIndex((wave) => wave.includes(name));
    const wave = this.setup.spec.waves?.[index]?.name ?? String(index + 1);
    declare(this.api, this.setup.writer, manifest(name, wave, versions[name] ?? 0));
    this.judge.written.set(name, versions[name] ?? 0);
    if (left.length === 0) [this.#pass, this.#sent, this.#passedAt] = [undefined, versions, startedAt];
  }

  /** An owner answers once it has made a whole pass that began after the question. A parent can also be read again. */
  #answerSteps(): (() => void)[] {
    const { controller } = this;
    const round = controller.asking?.startedAt;
    const { owner } = WRITERS[this.setup.writer];
    const answered = controller.answers?.round === round;
    if (round === undefined || (answered && !controller.rereading) || (owner && this.#passedAt < round)) return [];
    if (this.ownerIsSilent) return [];
    const answer = () => {
      const reading = { parent: 'owner', startedAt: answered ? this.now() : round, endedAt: this.now() };
      controller.answers = {
        round,
        asOf: answered ? controller.answers!.asOf : this.now(),
        unapplied: new Set(),
        tracks: [],
        root: owner ? 'owner' : undefined,
        readingsAbove: () => (this.setup.writer.startsWith('parent') ? [reading] : []),
      };
      [controller.rereading, controller.wakeAt] = [false, 0];
    };
    return [answer];
  }

  /** The members whose live spec is not the one last written, although they hold nothing: a change was lost or came back. */
  get strayed(): string[] {
    return [...this.api.objects].flatMap(([name, app]) =>
      !isHolding(app) && valuesOf(app.spec.source).spec !== this.judge.written.get(name) ? [name] : [],
    );
  }
}
