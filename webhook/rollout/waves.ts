import { WAVE_LABEL } from '../../api/names.js';
import { MAX_WAVES, type RolloutSpec } from '../../api/rollout-spec.js';
import { matchesSelector } from '../../api/selector.js';
import { positionOf } from '../../api/wave-position.js';
import { iso, type Draft, type Standing, type Wave } from './draft.js';
import type { Member } from './member.js';
import { because, type Reason } from './reasons.js';

const WEIGHT_MODULUS = 2 ** 48;
/** A floating-point remainder would be the dearest step of a pass. */
const addWeights = (a: number, b: number) => (a + b < WEIGHT_MODULUS ? a + b : a + b - WEIGHT_MODULUS);

/** The name of a member's wave, or why it has none. Its wave label decides; without one, the first selector that matches. */
export function waveOf({ waves }: RolloutSpec, { labels }: Pick<Member, 'labels'>): string | Reason {
  const label = labels[WAVE_LABEL];
  if (label === undefined) {
    const selected = waves?.find(({ selector }) => selector && matchesSelector(selector, labels));
    return selected?.name ?? because('NoWave', `it has no label ${WAVE_LABEL}, and no wave selects it`);
  }
  const position = positionOf({ waves }, label);
  if (position !== undefined) return waves?.length ? label : String(position);
  const why = waves?.length
    ? 'is not in spec.waves of the WaveRollout'
    : 'is not a whole number, and the WaveRollout names no waves';
  return because('NoWave', `its wave, "${label}", ${why}`);
}

/** A count, or a percentage of the wave's size rounded down. */
export function share(amount: number | string, wave: Wave): number {
  return typeof amount === 'number' ? amount : Math.floor((parseInt(amount) * wave.members.length) / 100);
}

/** No wave can come before it. Among numbered waves, a member of a lower one may be on its way. */
export const isFirst = ({ spec }: Draft, wave: Wave): boolean =>
  spec.waves?.length ? wave.index === 0 : wave.name === '0';

/** When the latest sync began in a wave or before it. */
export function latestSyncThrough(draft: Draft, last: Wave): number {
  let latest = 0;
  for (const wave of draft.waves.slice(0, last.index + 1)) {
    for (const { member } of wave.members) latest = Math.max(latest, member.lastSync?.wholeAt ?? 0);
  }
  return latest;
}

/** Sorts the members into waves. */
export function placeMembers(draft: Draft): void {
  const { spec, status } = draft;
  const groups = new Map<string, Standing[]>(spec.waves?.map(({ name }) => [name, []]));
  for (const tracked of draft.fleet.members.values()) {
    const { member } = tracked;
    if (member.deleting) continue;
    const standing: Standing = {
      name: member.name,
      tracked,
      member,
      held: undefined,
      wait: undefined,
      queued: undefined,
      trouble: undefined,
      failed: false,
      updating: false,
      excused: undefined,
    };
    const label = member.labels[WAVE_LABEL];
    const wave = label !== undefined && groups.has(label) ? label : waveOf(spec, member);
    if (typeof wave !== 'string') draft.unplaced.push(Object.assign(standing, { wait: wave }));
    else if (groups.has(wave)) groups.get(wave)?.push(standing);
    else groups.set(wave, [standing]);
  }

  const ordered = spec.waves?.length ? [...groups] : [...groups].sort(([a], [b]) => Number(a) - Number(b));
  const wait = because('NoWave', `a rollout has at most ${MAX_WAVES} waves, and its wave is beyond those`);
  for (const [, members] of ordered.splice(MAX_WAVES))
    draft.unplaced.push(...members.map((each) => ({ ...each, wait })));

  let total = 0;
  draft.waves = ordered.map(([name, members], index) => {
    const weight = members.reduce((sum, { member }) => addWeights(sum, member.weight), 0);
    total = addWeights(total, weight);
    const counts = { members: 0, ready: 0, held: 0, updating: 0, failed: 0, excluded: 0 };
    const state = status.waves?.find((each) => each.name === name) ?? { name, phase: 'Waiting', ...counts };
    return {
      name,
      index,
      members,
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

/** A parent writes its children, so it cannot receive a change after them. */
export function misplacedParent({ waves }: Draft): Reason | undefined {
  for (const wave of waves.slice(1)) {
    const parents = wave.members.filter(({ member }) => member.children);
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
