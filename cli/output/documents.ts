import { Option } from 'commander';
import { Document, visit } from 'yaml';
import { CONTROLS, spellOut } from './text.js';

export type Format = 'json' | 'yaml';

export const outputOption = () => new Option('-o, --output <format>', 'print as data').choices(['json', 'yaml']);

/** Only inside double quotes can YAML escape a character. */
function toTerminalYaml(value: unknown): string {
  const document = new Document(value, { schema: 'yaml-1.1', aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_key, node) {
      if (typeof node.value === 'string' && node.value.replaceAll('\n', '').search(CONTROLS) >= 0)
        node.type = 'QUOTE_DOUBLE';
    },
  });
  return document.toString({ lineWidth: 0 });
}

/** Both formats leave some control characters as they are, which a terminal would obey. */
export function formatDocument(value: unknown, format: Format): string {
  const text = format === 'json' ? `${JSON.stringify(value, null, 2)}\n` : toTerminalYaml(value);
  return text.split('\n').map(spellOut).join('\n');
}

export const printDocument = (value: unknown, format: Format): void =>
  void process.stdout.write(formatDocument(value, format));
