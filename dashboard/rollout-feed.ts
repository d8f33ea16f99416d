import type { RolloutObject } from '../api/rollout-status.js';
import { explain } from '../operator/explain.js';
import { isObserved, keyOf, type Ref } from '../operator/rollouts.js';
import type { Sighting } from '../operator/sighting.js';
import { noRollout } from '../webhook/rollout/reasons.js';
import type { EventRow, MemberRow, RolloutUpdate, RolloutView } from './protocol.js';

const EVENTS_SHOWN = 20;

const sameRow = (a: MemberRow, b: MemberRow | undefined) =>
  a.wave === b?.wave && a.state === b?.state && a.reason === b.reason;

/** One rollout as the pages have it, so that they can be sent only what has changed. */
export class RolloutFeed {
  rollout?: RolloutObject;
  readonly members = new Map<string, Sighting>();
  readonly events = new Map<string, EventRow>();
  #view?: RolloutView;
  #rows = new Map<string, MemberRow>();

  constructor(readonly ref: Ref) {}

  get isEmpty(): boolean {
    return !this.rollout && this.members.size + this.events.size === 0;
  }

  /** All that the calls of `advance` have said so far. */
  everything(): RolloutUpdate {
    return { key: keyOf(this.ref), view: this.#view, changed: [...this.#rows.values()], removed: [] };
  }

  /** What has changed since the last call, if anything. */
  advance(): RolloutUpdate | undefined {
    const [before, view, rows] = [this.#rows, this.#drawView(), this.#drawRows()];
    const changed = [...rows.values()].filter((row) => !sameRow(row, before.get(row.name)));
    const removed = [...before.keys()].filter((name) => !rows.has(name));
    const same = changed.length + removed.length === 0 && JSON.stringify(view) === JSON.stringify(this.#view);
    [this.#view, this.#rows] = [view, rows];
    return same ? undefined : { key: keyOf(this.ref), view, changed, removed };
  }

  #drawView(): RolloutView | undefined {
    const { ref, rollout } = this;
    if (!rollout && this.members.size === 0) return undefined;
    const events = [...this.events.values()].reverse().sort((a, b) => Date.parse(b.at) - Date.parse(a.at));
    return {
      ...ref,
      exists: !!rollout,
      observed: !!rollout && isObserved(rollout),
      status: rollout ? (rollout.status ?? {}) : noRollout(ref.name),
      events: events.slice(0, EVENTS_SHOWN),
    };
  }

  #drawRows(): Map<string, MemberRow> {
    const isMember = (name: string) => this.members.has(name);
    const rows = new Map<string, MemberRow>();
    for (const [name, sighting] of this.members) {
      const { wave, state, held, trouble, blocker } = explain(sighting, this.rollout, isMember);
      const reason = (state === 'Held' ? held : (trouble ?? blocker))?.reason;
      rows.set(name, { name, wave, state, reason: reason === state ? undefined : reason });
    }
    return rows;
  }
}
