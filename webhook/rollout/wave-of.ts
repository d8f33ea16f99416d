import { WAVE_LABEL } from '../../api/names.js';
import type { RolloutSpec } from '../../api/rollout-spec.js';
import { matchesSelector } from '../../api/selector.js';
import { positionOf } from '../../api/wave-position.js';
import type { Member } from './member.js';
import { because, type Reason } from './reasons.js';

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
