import { styleText } from 'node:util';

export type Style = Extract<Parameters<typeof styleText>[0], string>;
/** Makes text from the cluster safe to print, and colours it if the stream takes colour. */
export type Paint = (text: string, style?: Style) => string;

/** One line that shows as it reads: control characters and those that reorder text are spelt out. */
export function plain(text: string): string {
  return text
    .replaceAll(/\r?\n|\t/g, ' ')
    .replaceAll(
      /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu,
      (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
    );
}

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
