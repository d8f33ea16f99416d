import { type Parameter, piecesOf } from './parameters.js';
import { isPlainObject } from './yaml.js';

/** The plain syntax has no escape, so there a brace comes from a value that the generators supply. */
const BRACE = 'wavegateBrace';
const BRACES = /\{{2,}/g;
/** Before a parameter, a single brace would run into the parameter's own. */
const BRACES_BEFORE_PARAMETER = /\{{2,}|\{$/g;

type Json = Record<string, unknown>;

function mapStrings(value: unknown, change: (text: string) => string): unknown {
  if (typeof value === 'string') return change(value);
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, change));
  if (!isPlainObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [change(key), mapStrings(item, change)]));
}

function inGo(parameter: Parameter): string {
  if (parameter.kind === 'expression') return `{{ ${parameter.text} }}`;
  // A cluster that lacks the label, or has no Secret at all, must not fail the template for every other cluster.
  if (parameter.kind === 'clusterLabel')
    return `{{ index (dig "metadata" "labels" (dict) .) ${JSON.stringify(parameter.key)} | default "" }}`;
  return parameter.path.every((key) => /^[A-Za-z_]\w*$/.test(key))
    ? `{{ .${parameter.path.join('.')} }}`
    : `{{ index . ${parameter.path.map((key) => (/^\d+$/.test(key) ? key : JSON.stringify(key))).join(' ')} }}`;
}

function inPlain(parameter: Parameter): string {
  if (parameter.kind === 'expression') return `{{${parameter.text}}}`;
  return `{{${parameter.kind === 'param' ? parameter.path.join('.') : `metadata.labels.${parameter.key}`}}}`;
}

/** Writes one ApplicationSet's parameters in Argo CD's syntax, and escapes all other braces so that they stay text. */
class TemplateWriter {
  readonly mistakes = new Set<string>();
  needsBrace = false;

  constructor(private readonly go: boolean) {}

  /** `passes` is the number of times that Argo CD will run the value through its template engine. */
  write(value: unknown, passes: number, inGenerator = false): unknown {
    return mapStrings(value, (text) =>
      piecesOf(text)
        .map((piece, i, pieces) => {
          if (typeof piece !== 'string') return this.go ? inGo(piece) : inPlain(piece);
          let escaped = piece;
          for (let pass = 0; pass < passes; pass++) {
            const pattern = i < pieces.length - 1 ? BRACES_BEFORE_PARAMETER : BRACES;
            escaped = escaped.replace(pattern, (braces) => this.escape(braces, inGenerator));
          }
          return escaped;
        })
        .join(''),
    );
  }

  private escape(braces: string, inGenerator: boolean): string {
    if (this.go) return `{{\`${braces}\`}}`;
    if (inGenerator) this.refuseBraces("in a generator's values or in the second half of a matrix");
    this.needsBrace = true;
    return `{{values.${BRACE}}}`.repeat(braces.length);
  }

  private refuseBraces(where: string): void {
    this.mistakes.add(`the plain syntax cannot keep "{{" as text ${where}: use param(), or remove goTemplate: false`);
  }

  /** `outer` counts the passes made by matrices that have this generator in their second half. */
  generator(generator: Json, outer = 0, depth = 0): Json {
    return mapValues(generator, (config, type) =>
      isPlainObject(config) && type !== 'selector'
        ? mapValues(config, (value, field) => {
            if (field === 'generators' && Array.isArray(value))
              return value.map((child: Json, i) =>
                this.generator(child, outer + (type === 'matrix' && i > 0 ? 1 : 0), depth + 1),
              );
            if (field === 'template') return this.write(value, 1);
            // A generator renders its own values. The nearest matrix leaves them alone unless they are nested deeper.
            if (field === 'values') return this.write(value, depth > 1 ? Math.max(outer, 1) : 1, true);
            return this.write(value, outer, true);
          })
        : this.write(config, 0),
    );
  }

  /** Has the generator supply the brace with each of its results. */
  withBrace(generator: Json): Json {
    const add = (holder: Json) => ({ ...holder, values: { ...(holder['values'] as Json), [BRACE]: '{' } });
    return mapValues(generator, (config, type) => {
      if (!isPlainObject(config) || type === 'selector') return config;
      if (type === 'matrix' || type === 'merge') {
        const [first = {}, ...others] = config['generators'] as Json[];
        return { ...config, generators: [this.withBrace(first), ...others] };
      }
      if (type !== 'list') return add(config);
      if (config['elementsYaml'] !== undefined) this.refuseBraces('together with elementsYaml');
      return { ...config, elements: (config['elements'] as Json[] | undefined)?.map(add) };
    });
  }
}

function mapValues(record: Json, change: (value: unknown, key: string) => unknown): Json {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(value, key)]));
}

/** An ApplicationSet's spec as Argo CD should read it. */
export function writeTemplates(spec: Json): { spec: Json; mistakes: string[] } {
  const writer = new TemplateWriter(spec['goTemplate'] === true);
  const template = writer.write(spec['template'], 1);
  let generators = (spec['generators'] as Json[]).map((generator) => writer.generator(generator));
  if (writer.needsBrace) generators = generators.map((generator) => writer.withBrace(generator));
  // A templatePatch is a program in Go's template language, so its braces are meant.
  const templatePatch = writer.write(spec['templatePatch'], 0);
  return { spec: { ...spec, generators, template, templatePatch }, mistakes: [...writer.mistakes] };
}
