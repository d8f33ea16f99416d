import type { RolloutSpec } from './rollout-spec.js';

/** A wave's place in the order: its index among named waves, or else its number. Undefined if there is no such wave. */
export function positionOf({ waves }: Pick<RolloutSpec, 'waves'>, wave: string): number | undefined {
  if (!waves?.length) return /^\d{1,9}$/.test(wave) ? Number(wave) : undefined;
  const index = waves.findIndex(({ name }) => name === wave);
  return index < 0 ? undefined : index;
}
