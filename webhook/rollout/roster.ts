import { MAX_WAVES, type RolloutSpec } from '../../api/rollout-spec.js';
import type { Tracked } from './tracker.js';
import { Lineup } from './lineup.js';
import { because, type Reason } from './reasons.js';
import type { Snapshot } from './snapshot.js';
import { waveOf } from './wave-of.js';

const BEYOND = because('NoWave', `a rollout has at most ${MAX_WAVES} waves, and its wave is beyond those`);

const layoutOf = ({ waves }: RolloutSpec) => JSON.stringify(waves?.map(({ name, selector }) => [name, selector]) ?? []);

/** Who is in which wave. It is kept from pass to pass until a member comes, goes or moves. */
export class Roster {
  /** By the wave's name, in order. */
  readonly lineups: readonly (readonly [string, Lineup])[];
  readonly unplaced: (readonly [Tracked, Reason])[] = [];
  readonly #homes = new Map<Tracked, Lineup>();
  readonly #layout: string;
  #version: number;

  constructor(spec: RolloutSpec, tracker: Snapshot['tracker']) {
    [this.#layout, this.#version] = [layoutOf(spec), tracker.journal.version];
    const lineups = new Map<string, Lineup>(spec.waves?.map(({ name }) => [name, new Lineup()]));
    for (const tracked of tracker.members.values()) {
      if (tracked.member.deleting) continue;
      const wave = waveOf(spec, tracked.member);
      if (typeof wave !== 'string') {
        this.unplaced.push([tracked, wave]);
        continue;
      }
      const lineup = lineups.get(wave) ?? new Lineup();
      lineups.set(wave, lineup);
      lineup.add(tracked);
      this.#homes.set(tracked, lineup);
    }
    const ordered = spec.waves?.length ? [...lineups] : [...lineups].sort(([a], [b]) => Number(a) - Number(b));
    for (const [, { members }] of ordered.splice(MAX_WAVES))
      for (const { tracked } of members) this.unplaced.push([tracked, BEYOND]);
    this.lineups = ordered;
  }

  /** Takes in what has happened since the last pass. Says false if only a new roster can. */
  catchUp(spec: RolloutSpec, { journal }: Snapshot['tracker']): boolean {
    const changed = journal.since(this.#version);
    if (!changed || layoutOf(spec) !== this.#layout) return false;
    for (const tracked of changed) this.#homes.get(tracked)?.spoil();
    this.#version = journal.version;
    return true;
  }
}
