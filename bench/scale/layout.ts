import type { Member } from './objects.js';

export const SHAPES = ['one', 'many'] as const;
export type Shape = (typeof SHAPES)[number];

/** The members of each of many rollouts, one to a wave. */
export const SMALL = 10;
/** The waves of one member each at the front of a huge rollout. */
const FRONT = 16;
const BIG_WAVES = 4;

/** Which members there are, and which of them each measurement changes.  */
export interface Layout {
  members: Member[];
  /** What the nth change touches: consecutive waves of one member each. */
  touched(nth: number): Member[];
  /** A twentieth of the fleet, changed at once. */
  crowd: Member[];
  /** A rollout that has nothing to do with the crowd. */
  bystander: Member[];
  description: string;
}

export function layOut(id: string, shape: Shape, size: number): Layout {
  const fill = (rollout: string, length: number, waveOf = (i: number) => i): Member[] =>
    Array.from({ length }, (_, i) => ({ name: `${id}-${rollout}-${i}`, rollout: `${id}-${rollout}`, wave: waveOf(i) }));
  const bystander = fill('small', SMALL);
  const crowdSize = Math.ceil(size / 20);

  if (shape === 'one') {
    const rest = size - SMALL - FRONT;
    const huge = fill('huge', size - SMALL, (i) =>
      i < FRONT ? i : FRONT + Math.floor(((i - FRONT) * BIG_WAVES) / rest),
    );
    return {
      members: [...huge, ...bystander],
      touched: () => huge.slice(0, FRONT),
      crowd: [huge[0]!, ...huge.slice(FRONT, FRONT + crowdSize)],
      bystander,
      description:
        `one rollout of ${huge.length} (${FRONT} waves of one member, then ${BIG_WAVES} large ones) and one of ${SMALL}. ` +
        `Each change touches the first ${FRONT} waves`,
    };
  }
  const rollouts = Array.from({ length: Math.floor(size / SMALL) - 1 }, (_, i) => fill(`r${i}`, SMALL));
  return {
    members: [...rollouts.flat(), ...bystander],
    touched: (nth) => rollouts[nth % rollouts.length]!,
    crowd: rollouts.slice(-Math.ceil(crowdSize / SMALL)).flat(),
    bystander,
    description: `${rollouts.length + 1} rollouts of ${SMALL} waves of one member. Each change touches all of one rollout`,
  };
}
