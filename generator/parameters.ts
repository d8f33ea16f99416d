// A parameter travels inside ordinary strings as a token between two Unicode noncharacters. That keeps it apart from a
// user's own braces, and lets one description serve both of Argo CD's template syntaxes.

export type Parameter =
  | { readonly kind: 'param'; readonly path: readonly string[] }
  | { readonly kind: 'clusterLabel'; readonly key: string }
  | { readonly kind: 'expression'; readonly text: string };

const OPEN = '\ufdd0';
const TOKEN = /\ufdd0([0-9a-f]*)\ufdd1/;

function token(parameter: Parameter): string {
  return `${OPEN}${Buffer.from(JSON.stringify(parameter)).toString('hex')}\ufdd1`;
}

/**
 * A parameter from an ApplicationSet's generators, for use in any string of its template: `param('name')`,
 * `param('path.basename')`. Give the keys one by one if a key holds a dot: `param('metadata', 'annotations', 'a.b/c')`.
 */
export function param(name: string, ...keys: string[]): string {
  return token({ kind: 'param', path: [...name.split('.'), ...keys] });
}

/** A label on the Secret of the cluster that a cluster generator picked. */
export function clusterLabel(key: string): string {
  return token({ kind: 'clusterLabel', key });
}

/** Whatever should stand between `{{` and `}}`, as it is: `expression('.name | upper')`. */
export function expression(text: string): string {
  return token({ kind: 'expression', text });
}

export function hasParameter(text: string): boolean {
  return text.includes(OPEN);
}

/** A string as its pieces of text and the parameters between them. */
export function piecesOf(text: string): (string | Parameter)[] {
  return text
    .split(TOKEN)
    .map((piece, i) => (i % 2 === 0 ? piece : (JSON.parse(Buffer.from(piece, 'hex').toString()) as Parameter)));
}
