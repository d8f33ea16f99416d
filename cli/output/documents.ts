import { Option } from 'commander';
import { stringify } from 'yaml';

export type Format = 'json' | 'yaml';

export const outputOption = () => new Option('-o, --output <format>', 'print as data').choices(['json', 'yaml']);

/** Both formats escape the C0 controls themselves, and leave these, which some terminals also obey. */
const UNSAFE = /[\x7f-\x9f\p{Bidi_Control}]/gu;
const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

export function printDocument(value: unknown, format: Format): void {
  const text =
    format === 'json'
      ? `${JSON.stringify(value, null, 2).replaceAll(UNSAFE, escaped)}\n`
      : stringify(value, { schema: 'yaml-1.1', lineWidth: 0, aliasDuplicateObjects: false });
  process.stdout.write(text);
}
