import type { Tracked } from './tracker.js';
import type { Member } from './member.js';
import type { Reason } from './reasons.js';

/** Where a member stands. Only the assessment writes these fields directly. */
export class Assessment {
  /** The change that is due to it, if any. */
  held?: Reason = undefined;
  /** What keeps that change from being released, if not just that an earlier wave has yet to pass. */
  wait?: Reason = undefined;
  /** A change that it holds, but that is not due: it is newer than the batch, or was discarded. */
  queued?: Reason = undefined;
  /** What keeps it from being Ready on what it has been given. */
  trouble?: Reason = undefined;
  failed = false;
  /** It takes one of the wave's `maxUpdate` places. */
  updating = false;
  /** Why nothing waits for it. */
  excused?: Reason = undefined;

  constructor(
    readonly tracked: Tracked,
    readonly lineup?: Lineup,
  ) {}

  get member(): Member {
    return this.tracked.member;
  }

  get name(): string {
    return this.tracked.member.name;
  }

  /** Changes it for the rest of this pass. */
  amend(fields: Partial<Pick<Assessment, 'wait' | 'failed' | 'excused'>>): void {
    this.lineup?.spoil();
    Object.assign(this, fields);
  }

  reset(): void {
    this.held = this.wait = this.queued = this.trouble = this.excused = undefined;
    this.failed = this.updating = false;
  }
}

export type Standing = Readonly<Assessment>;

/** A test of one member. Its result is kept, so it must read nothing else that can change. */
export type Test = (standing: Standing) => unknown;

const matching = (members: readonly Standing[], test: Test) => members.filter(test);

/**
 * The members of one wave. Their standings, and whatever was worked out from those, are kept from pass to pass until one
 * of them changes. So a pass does not read the waves that have passed, or those that only wait.
 */
export class Lineup {
  readonly #members: Assessment[] = [];
  #derived?: WeakMap<object, { readonly inputs: readonly unknown[]; readonly result: unknown }>;
  /** What the standings were assessed under, if they still hold. */
  #terms?: string;

  get members(): readonly Standing[] {
    return this.#members;
  }

  add(tracked: Tracked): void {
    this.#members.push(new Assessment(tracked, this));
    this.spoil();
  }

  /** Call when a member has changed. */
  spoil(): void {
    this.#derived = this.#terms = undefined;
  }

  /** `terms` stands for all that `assess` reads besides the member. What it says of one in trouble also depends on time. */
  assess(terms: string, assess: (member: Assessment) => void): void {
    if (terms === this.#terms) return;
    this.spoil();
    let calm = true;
    for (const member of this.#members) {
      member.reset();
      assess(member);
      calm &&= !member.trouble;
    }
    if (calm) this.#terms = terms;
  }

  /** The result of a function that reads only its arguments. It is kept by the function's identity. */
  derive<Inputs extends unknown[], Result>(
    work: (members: readonly Standing[], ...inputs: Inputs) => Result,
    ...inputs: Inputs
  ): Result {
    return this.#keep(work, work, inputs);
  }

  where(test: Test): readonly Standing[] {
    return this.#keep(test, matching, [test]);
  }

  #keep<Inputs extends unknown[], Result>(
    key: object,
    work: (members: readonly Standing[], ...inputs: Inputs) => Result,
    inputs: Inputs,
  ): Result {
    const known = this.#derived?.get(key);
    if (known?.inputs.every((input, index) => input === inputs[index])) return known.result as Result;
    const result = work(this.#members, ...inputs);
    (this.#derived ??= new WeakMap()).set(key, { inputs, result });
    return result;
  }
}

export const isHeld: Test = ({ held }) => held;
