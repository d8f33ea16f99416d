import { styleText } from 'node:util';

export type Style = Extract<Parameters<typeof styleText>[0], string>;
/** Makes text from the cluster safe to print, and colours it if the stream takes colour. */
export type Paint = (text: string, style?: Style) => string;

/** Characters that a terminal obeys, or that reorder the text around them. */
export const CONTROLS = /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu;

export const spellOut = (text: string): string =>
  text.replaceAll(CONTROLS, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);

/** One line that shows as it reads. */
export const plain = (text: string): string => spellOut(text.replaceAll(/\r?\n|\t/g, ' '));

export const coloured: Paint = (text, style) =>
  style && text ? styleText(style, plain(text), { validateStream: false }) : plain(text);

export const uncoloured: Paint = (text) => plain(text);

export function paintFor(stream: { readonly isTTY?: boolean }): Paint {
  return stream.isTTY && !process.env.NO_COLOR && process.env.TERM !== 'dumb' ? coloured : uncoloured;
}

export function print(lines: readonly string[], stream: NodeJS.WritableStream = process.stdout): void {
  if (lines.length > 0) stream.write(`${lines.join('\n')}\n`);
}

/** A remark beside the output, which a pipe does not get. */
export const remark = (text: string): void => print([plain(text)], process.stderr);
