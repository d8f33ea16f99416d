import fc from 'fast-check';

const some = <T extends Record<string, fc.Arbitrary<unknown>>>(fields: T) =>
  fc.record(fields, { requiredKeys: [], noNullPrototype: true });
const few = <T>(item: fc.Arbitrary<T>) => fc.array(item, { maxLength: 3 });
const word = fc.constantFrom('', 'a', 'b', 'web:v1', 'web:v2', 'a: 1\nb: 2\n', 'ü😀');
const count = fc.constantFrom(0, 1, 2);
const flag = fc.boolean();
/** Keys that break JSON pointers or plain objects, and keys that mean something elsewhere in a spec. */
const key = fc.constantFrom(
  '__proto__',
  'constructor',
  'a/b',
  '~0',
  '~1',
  'a.b',
  '',
  '0',
  'name',
  'enabled',
  'automated',
);
const mapOf = <T>(value: fc.Arbitrary<T>) => few(fc.tuple(key, value)).map((entries) => Object.fromEntries(entries));

const { json } = fc.letrec<{ json: unknown }>((tie) => ({
  json: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom<unknown>(null, false, true, 0, 1.5, '', 'a'),
    few(tie('json')),
    mapOf(tie('json')),
  ),
}));

const source = some({
  path: word,
  targetRevision: word,
  directory: some({ recurse: flag, include: word, jsonnet: some({ libs: few(word) }) }),
  helm: some({
    values: word,
    valuesObject: mapOf(json),
    parameters: few(some({ name: word, value: word, forceString: flag })),
  }),
  kustomize: some({
    images: few(word),
    commonLabels: mapOf(word),
    patches: few(some({ target: some({ kind: word }), options: mapOf(flag) })),
  }),
  plugin: some({ name: word, parameters: few(some({ name: word, string: word, array: few(word), map: mapOf(word) })) }),
}).map((fields) => ({ repoURL: 'file:///none', ...fields }));

/** Specs that the Application CRD accepts, rich in empty fields and awkward keys. */
export const anySpec = some({
  source,
  sources: few(source),
  revisionHistoryLimit: count,
  ignoreDifferences: few(
    some({ group: word, jsonPointers: few(word) }).map((fields) => ({ kind: 'Service', ...fields })),
  ),
  syncPolicy: some({
    automated: some({ enabled: flag, prune: flag, selfHeal: flag }),
    syncOptions: few(word),
    retry: some({ limit: count, refresh: flag, backoff: some({ factor: count, duration: word }) }),
    managedNamespaceMetadata: some({ labels: mapOf(word), annotations: mapOf(word) }),
  }),
}).map((fields): object => ({ project: 'none', destination: { name: 'none' }, ...fields }));

const REQUIRED = new Set(['project', 'destination', 'repoURL', 'kind']);

/** Every value that lacks one optional field or list item of this one. */
function smaller(value: unknown): unknown[] {
  if (Array.isArray(value)) {
    return value.flatMap((item, index) => [
      value.toSpliced(index, 1),
      ...smaller(item).map((less) => value.with(index, less)),
    ]);
  }
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([name, field], index, entries) => {
    if (REQUIRED.has(name)) return [];
    const variants = [entries.toSpliced(index, 1), ...smaller(field).map((less) => entries.with(index, [name, less]))];
    return variants.map((variant) => Object.fromEntries(variant));
  });
}

/** Two specs that differ in one field, in either order. Unrelated specs almost never probe the edge of sameness. */
export const nearSpecs = fc.tuple(anySpec, fc.nat(), flag).map(([spec, choice, swap]): [object, object] => {
  const others = smaller(spec) as object[];
  const other = others[choice % others.length] ?? spec;
  return swap ? [other, spec] : [spec, other];
});
