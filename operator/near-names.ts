import { distance } from 'fastest-levenshtein';

const MOST = 5;

/** The names that may have been meant: those a few slips away, and those that contain what was typed. Nearest first. */
export function nearNames(typed: string, names: Iterable<string>): string[] {
  const wanted = typed.toLowerCase();
  const slips = Math.min(3, Math.max(2, Math.floor(wanted.length / 3)));
  return [...new Set(names)]
    .map((name) => ({ name, away: distance(wanted, name.toLowerCase()) }))
    .filter(({ name, away }) => (away <= slips && away < name.length) || name.toLowerCase().includes(wanted))
    .sort((a, b) => a.away - b.away || a.name.localeCompare(b.name))
    .slice(0, MOST)
    .map(({ name }) => name);
}

/** A name that matches nothing. The message offers the near ones, or all of them where there are few. */
export class UnknownName extends Error {
  constructor(problem: string, typed: string, names: readonly string[]) {
    const near = nearNames(typed, names);
    const others =
      names.length > 0 && names.length <= MOST
        ? `; there ${names.length > 1 ? 'are' : 'is'} only ${names.join(', ')}`
        : '';
    super(
      problem +
        (near.length
          ? `; did you mean ${new Intl.ListFormat('en-GB', { type: 'disjunction' }).format(near)}?`
          : others),
    );
  }
}

/** The first few names, and a count of the rest. */
export function someOf(names: readonly string[], most = 3): string {
  if (names.length <= most + 1) return names.join(', ');
  return `${names.slice(0, most).join(', ')} and ${names.length - most} more`;
}
