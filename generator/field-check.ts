import { SHAPES, SPEC_SHAPES } from '../imports/shapes.js';

/** What a CRD allows at one place. Numbers are positions in `SHAPES`. */
export interface Shape {
  /** Absent where anything goes. */
  readonly types?: readonly string[];
  readonly values?: readonly string[];
  /** The shape of each item of a list, or each value of a map. */
  readonly each?: number;
  readonly fields?: Readonly<Record<string, number>>;
  readonly required?: readonly string[];
}

const shapes: readonly Shape[] = SHAPES;

/** What Argo CD's CRD would refuse in a spec or, worse, drop without a word. */
export function fieldMistakes(kind: keyof typeof SPEC_SHAPES, spec: unknown): string[] {
  const mistakes: string[] = [];
  check(spec, shapes[SPEC_SHAPES[kind]]!, 'spec', mistakes);
  if (kind === 'ApplicationSet' && mistakes.length === 0) checkInnerCombinations(spec as Combination, mistakes);
  return mistakes;
}

interface Combination {
  readonly generators: readonly { readonly matrix?: Combination; readonly merge?: Combination }[];
}

/** The CRD takes anything for a matrix or merge inside another, but Argo CD reads it like an outer one. */
function checkInnerCombinations({ generators }: Combination, mistakes: string[]): void {
  const { fields } = shapes[shapes[shapes[SPEC_SHAPES.ApplicationSet]!.fields!['generators']!]!.each!]!;
  for (const inner of generators.flatMap(({ matrix, merge }) => (matrix ?? merge)?.generators ?? []))
    for (const type of ['matrix', 'merge'] as const)
      if (inner[type] !== undefined) check(inner[type], shapes[fields![type]!]!, `the inner ${type}`, mistakes);
}

function check(value: unknown, shape: Shape, path: string, mistakes: string[]): void {
  if (shape.types === undefined) return;
  const type = value === null ? 'null' : Array.isArray(value) ? 'list' : typeof value;
  if (!shape.types.includes(type)) {
    mistakes.push(`${path} must be of type ${shape.types.join(' or ')}, not ${type}`);
    return;
  }
  if (shape.values?.includes(value as string) === false)
    mistakes.push(`${path} must be one of ${shape.values.join(', ')}`);
  if (shape.each === undefined && shape.fields === undefined) return;

  const record = value as Record<string, unknown>;
  for (const name of shape.required ?? []) if (record[name] === undefined) mistakes.push(`${path} needs ${name}`);
  for (const name in record) {
    if (record[name] === undefined) continue;
    const index = shape.fields && Object.hasOwn(shape.fields, name) ? shape.fields[name] : shape.each;
    if (index === undefined) mistakes.push(unknownField(path, name, Object.keys(shape.fields ?? {})));
    else check(record[name], shapes[index]!, `${path}.${name}`, mistakes);
  }
}

/** Says which field was probably meant, or else which there are. */
export function unknownField(path: string, name: string, known: readonly string[]): string {
  const meant = known.find((field) => field.toLowerCase() === name.toLowerCase());
  const cure = meant
    ? `write ${meant}`
    : `use one of ${known.join(', ')}, or addJsonPatch() for a field that a newer Argo CD has`;
  return `${path} has no field "${name}": ${cure}`;
}
