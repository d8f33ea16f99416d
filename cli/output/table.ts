import { plain, type Paint, type Style } from './text.js';

export type Cell = string | readonly [text: string, style: Style | undefined];

const GAP = 3;

const STYLES: Record<string, Style | undefined> = {
  Complete: 'green',
  Ready: 'green',
  Passed: 'green',
  Progressing: 'cyan',
  Updating: 'cyan',
  Soaking: 'cyan',
  Held: 'yellow',
  Paused: 'yellow',
  NeedsApproval: 'yellow',
  Inconclusive: 'yellow',
  Unobserved: 'yellow',
  Unplaced: 'yellow',
  Halted: 'red',
  Failed: 'red',
  RollingBack: 'red',
  RolledBack: 'red',
};

/** A phase or state, in its colour. */
export const state = (word: string): Cell => [word, STYLES[word]];

/** Aligned columns. Only the last may hold free text, whose width on a terminal is not its length. */
function columns(rows: readonly (readonly Cell[])[], paint: Paint): string[] {
  const cells = rows.map((row) => row.map((cell) => (typeof cell === 'string' ? ([cell, undefined] as const) : cell)));
  const widths: number[] = [];
  for (const row of cells) row.forEach(([text], at) => (widths[at] = Math.max(widths[at] ?? 0, plain(text).length)));
  const padded = ([text, style]: Exclude<Cell, string>, at: number) =>
    paint(text, style) + (at < widths.length - 1 ? ' '.repeat((widths[at] ?? 0) + GAP - plain(text).length) : '');
  return cells.map((row) => row.map(padded).join('').trimEnd());
}

/** Nothing, if there are no rows. */
export function table(headings: readonly string[], rows: readonly (readonly Cell[])[], paint: Paint): string[] {
  return rows.length > 0 ? columns([headings.map((heading): Cell => [heading, 'bold']), ...rows], paint) : [];
}

/** `Label: value` lines, without those that have no value. */
export function fields(
  rows: readonly (readonly [label: string, value: Cell | undefined | false])[],
  paint: Paint,
): string[] {
  return columns(
    rows.flatMap(([label, value]) => (value ? [[label && `${label}:`, value]] : [])),
    paint,
  );
}

/** Blocks of lines, with an empty line between those that have any. */
export const paragraphs = (blocks: readonly (readonly string[])[]): string[] =>
  blocks.filter((block) => block.length > 0).flatMap((block, at) => (at > 0 ? ['', ...block] : block));
