// cdk8s's writer takes most of a large synth, and leaves strings such as 0o17 bare, which kubectl reads as numbers.
// This one writes JSON values only, and leaves a string bare only if no version of YAML can read it as anything else.

const BARE = /^[A-Za-z/](?:[\w./=@+-]|[: ](?=[\w/]))*$/;
const KEYWORD = /^(?:y|n|yes|no|on|off|true|false|null)$/i;
/** Lines of printable ASCII, the first not indented and none ending in a space, with at most one final newline. */
const isBlock = (text: string) => /^[!-~][ -~]*\n[ -~\n]*$/.test(text) && !/ \n| $|\n\n$/.test(text);
/** What JSON leaves as it is, but YAML forbids or takes for a line break. */
const UNPRINTABLE = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;

/** One YAML document. Keys whose value is undefined are left out. */
export function toYaml(document: object): string {
  return `${node(document, '').trimStart()}\n`;
}

/** Several documents in one text. */
export const toYamlStream = (documents: readonly object[]): string => documents.map(toYaml).join('---\n');

function inline(text: string): string {
  if (BARE.test(text) && !KEYWORD.test(text)) return text;
  return JSON.stringify(text).replace(UNPRINTABLE, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** The text that follows a key's colon, starting with a space or a line break. */
function node(value: unknown, indent: string): string {
  if (typeof value === 'string') {
    if (!value.includes('\n') || !isBlock(value)) return ` ${inline(value)}`;
    return ` |${value.endsWith('\n') ? '' : '-'}\n${value.trimEnd().replace(/^(?=.)/gm, indent)}`;
  }
  if (value === null || typeof value === 'boolean' || Number.isFinite(value)) return ` ${JSON.stringify(value)}`;

  let text = '';
  if (Array.isArray(value)) {
    for (const item of value) text += `\n${indent}- ${node(item, `${indent}  `).trimStart()}`;
    return text || ' []';
  }
  if (!isPlainObject(value)) {
    const what =
      typeof value === 'object' ? `a ${value.constructor.name}` : typeof value === 'number' ? value : typeof value;
    throw new Error(`${what} cannot be written as YAML: use a string, number, boolean, list or plain object`);
  }
  for (const key of Object.keys(value)) {
    if (value[key] !== undefined) text += `\n${indent}${inline(key)}:${node(value[key], `${indent}  `)}`;
  }
  return text || ' {}';
}

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null;
}
