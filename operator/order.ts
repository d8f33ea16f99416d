import type { RolloutObject } from '../api/rollout-status.js';
import { positionOf } from '../api/wave-position.js';
import type { Ref } from './rollouts.js';

/** Text that sorts by rollout, then by wave. Members that have no wave come last. */
export function placeOf(
  { namespace, name }: Ref,
  rollout: RolloutObject | undefined,
  wave: string | undefined,
): string {
  const position = wave === undefined ? undefined : positionOf(rollout?.spec ?? {}, wave);
  return `${namespace} ${name} ${position === undefined ? '~' : String(position).padStart(9, '0')}`;
}

/** The API server lists by name, and sorting keeps that order within a place. */
export const byPlace = (a: { place: string }, b: { place: string }): number =>
  Number(a.place > b.place) - Number(a.place < b.place);
