import { createInterface } from 'node:readline/promises';
import { plain } from './output/text.js';

/** A question needs someone who can both see it and answer. */
export const canAsk = (): boolean => !!process.stdin.isTTY && !!process.stderr.isTTY;

/** Throws unless the answer is yes. */
export async function confirm(question: string): Promise<void> {
  // In line mode the terminal itself turns Ctrl-C into a signal and Ctrl-D into the end of input.
  const lines = createInterface({ input: process.stdin, terminal: false });
  process.stderr.write(`${plain(question)} [y/N] `);
  const { value } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  if (!/^\s*y(es)?\s*$/i.test(value ?? '')) throw new Error('not confirmed; nothing was done');
}
