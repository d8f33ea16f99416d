import { iso, type Draft, type Wave } from './draft.js';
import { Assessment, type Standing, type Test } from './lineup.js';
import { because, type Reason } from './reasons.js';
import { Roster } from './roster.js';

const WEIGHT_MODULUS = 2 ** 48;
/** A floating-point remainder would be the dearest step of a pass. */
const addWeights = (a: number, b: number) => (a + b < WEIGHT_MODULUS ? a + b : a + b - WEIGHT_MODULUS);

/** A count, or a percentage of the wave's size rounded down. */
export function share(amount: number | string, wave: Wave): number {
  return typeof amount === 'number' ? amount : Math.floor((parseInt(amount) * wave.members.length) / 100);
}

/** No wave can come before it. Among numbered waves, a member of a lower one may be on its way. */
export const isFirst = ({ spec }: Draft, wave: Wave): boolean =>
  spec.waves?.length ? wave.index === 0 : wave.name === '0';

const weightOf = (members: readonly Standing[]) =>
  members.reduce((sum, { member }) => addWeights(sum, member.weight), 0);

const batchWeightOf = (members: readonly Standing[], formedAt: number) =>
  members.reduce((sum, { member }) => (member.createdAt > formedAt ? sum : addWeights(sum, member.batchWeight)), 0);

/** Stands for the specs that a batch which was formed at this time leaves its members with. */
export const batchDigest = ({ waves }: Draft, formedAt: number): string =>
  waves.reduce((sum, { lineup }) => addWeights(sum, lineup.derive(batchWeightOf, formedAt)), 0).toString(16);

const latestSync = (members: readonly Standing[]) =>
  members.reduce((latest, { member }) => Math.max(latest, member.lastSync?.wholeAt ?? 0), 0);

/** When the latest sync began in a wave or before it. */
export function latestSyncThrough(draft: Draft, last: Wave): number {
  return Math.max(...draft.waves.slice(0, last.index + 1).map(({ lineup }) => lineup.derive(latestSync)));
}

/** Sorts the members into waves. */
export function placeMembers(draft: Draft): void {
  const { spec, status, memory, tracker } = draft;
  const roster = memory.roster?.catchUp(spec, tracker) ? memory.roster : (memory.roster = new Roster(spec, tracker));
  draft.unplaced = roster.unplaced.map(([tracked, wait]) => Object.assign(new Assessment(tracked), { wait }));

  let total = 0;
  draft.waves = roster.lineups.map(([name, lineup], index) => {
    const weight = lineup.derive(weightOf);
    total = addWeights(total, weight);
    const counts = { members: 0, ready: 0, held: 0, updating: 0, failed: 0, excluded: 0 };
    const state = status.waves?.find((each) => each.name === name) ?? { name, phase: 'Waiting', ...counts };
    return {
      name,
      index,
      lineup,
      members: lineup.members,
      state,
      policy: { ...spec.defaults, ...spec.waves?.[index] },
      digest: weight.toString(16),
      goodAt: 0,
    };
  });
  draft.digest = total.toString(16);
  status.waves = draft.waves.map(({ state }) => state);
  // What a wave ran when Wavegate first saw it is the only good state that is known.
  for (const wave of draft.waves) wave.goodAt = Date.parse((wave.state.goodAt ??= iso(latestSyncThrough(draft, wave))));
}

const isParent: Test = ({ member }) => member.children;

/** A parent writes its children, so it cannot receive a change after them. */
export function misplacedParent({ waves }: Draft): Reason | undefined {
  for (const wave of waves.slice(1)) {
    const parents = wave.lineup.where(isParent);
    if (parents.length === 0) continue;
    const earlier = new Set(waves.slice(0, wave.index).flatMap(({ members }) => members.map(({ name }) => name)));
    for (const { name, member } of parents) {
      const child = member.children?.names.find((each) => earlier.has(each));
      if (child)
        return because(
          'ParentAfterChild',
          `${name} is in a later wave than its child ${child}; move it to an earlier one`,
        );
    }
  }
  return undefined;
}
