import { createHash } from 'node:crypto';

export interface WaveShare {
  readonly name: string;
  /** A count, a percentage of all clusters (rounded down, but at least 1), or, for the last wave, all that are left. */
  readonly size: number | `${number}%` | 'rest';
}

export interface SplitOptions {
  /**
   * Waves by cluster name, such as those of an earlier split. A cluster stays in its wave if there is room, so that no
   * more move than the sizes force.
   */
  readonly keep?: Readonly<Record<string, string>>;
}

type Named<C> = (C extends string ? unknown : C) & { name: string };

/**
 * Gives each cluster a `wave`, ready to be a list generator's elements. Clusters are dealt out in the order of a hash
 * of their names, so the order of the list does not matter, and adding one moves at most one across each boundary
 * between waves, plus one for each further wave that grows by it.
 */
export function splitIntoWaves<C extends string | { readonly name: string }>(
  clusters: readonly C[],
  waves: readonly WaveShare[],
  { keep = {} }: SplitOptions = {},
): (Named<C> & { wave: string })[] {
  const elements = clusters.map((cluster) => (typeof cluster === 'string' ? { name: cluster } : cluster) as Named<C>);
  const names = unique('cluster', elements);
  const waveNames = unique('wave', waves);
  for (const [name, wave] of Object.entries(keep))
    if (!waveNames.includes(wave) && names.includes(name))
      throw new Error(
        `splitIntoWaves: there is no wave "${wave}" to keep "${name}" in: use one of ${waveNames.join(', ')}`,
      );
  const room = sizes(waves, names.length);
  const hashes = new Map(names.map((name) => [name, createHash('sha256').update(name).digest('hex')]));
  const ranked = names.toSorted((a, b) => (hashes.get(a)! < hashes.get(b)! ? -1 : 1));

  const placed = new Map<string, string>();
  const place = (name: string, wave: string | undefined) => {
    if (placed.has(name) || wave === undefined || !room.get(wave)) return;
    placed.set(name, wave);
    room.set(wave, room.get(wave)! - 1);
  };
  for (const name of ranked) place(name, keep[name]);
  for (const name of ranked) for (const wave of waves) place(name, wave.name);
  return elements.map((element) => ({ ...element, wave: placed.get(element.name)! }));
}

function unique(kind: string, items: readonly { name: string }[]): string[] {
  const names = new Set<string>();
  for (const { name } of items) {
    if (names.has(name)) throw new Error(`splitIntoWaves: the ${kind} "${name}" is listed twice: remove one`);
    names.add(name);
  }
  return [...names];
}

function sizes(waves: readonly WaveShare[], total: number): Map<string, number> {
  const room = new Map<string, number>();
  let left = total;
  for (const [i, { name, size }] of waves.entries()) {
    const percent = Number(/^(\d+(?:\.\d+)?)%$/.exec(String(size))?.[1]);
    let wanted;
    if (size === 'rest' && i === waves.length - 1) wanted = left;
    else if (typeof size === 'number' && Number.isInteger(size) && size > 0) wanted = size;
    else if (percent > 0 && percent <= 100) wanted = Math.max(1, Math.floor((total * percent) / 100));
    else
      throw new Error(
        `splitIntoWaves: wave "${name}" cannot have size ${size}: use a count from 1, a percentage, or 'rest' in the last wave`,
      );
    room.set(name, Math.min(wanted, left));
    left -= room.get(name)!;
  }
  if (left > 0)
    throw new Error(`splitIntoWaves: ${left} of ${total} clusters fit in no wave: give the last wave size 'rest'`);
  return room;
}
