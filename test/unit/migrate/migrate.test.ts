import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseAllDocuments, stringify } from 'yaml';
import { ROLLOUT_LABEL } from '../../../api/names.js';
import { rolloutSpec } from '../../../api/rollout-spec.js';
import { matchesSelector } from '../../../api/selector.js';
import { migrate } from '../../../generator/migrate/migrate.js';

const fixture = (name: string) => readFileSync(new URL(`fixtures/${name}`, import.meta.url), 'utf8');
const shop = fixture('shop.yaml');
const read = (text = '') => parseAllDocuments(text, { version: '1.1' }).map((document) => document.toJS());

function applicationSet(spec: object = {}, steps: unknown[] = [{}], metadata: object = {}) {
  return {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'ApplicationSet',
    metadata: { name: 'web', ...metadata },
    spec: { strategy: { type: 'RollingSync', rollingSync: { steps } }, template: { metadata: {}, spec: {} }, ...spec },
  };
}

function convert(...args: Parameters<typeof applicationSet>) {
  const source = stringify(applicationSet(...args), { version: '1.1', aliasDuplicateObjects: false });
  const result = migrate(source);
  const [set, rollout] = read(result.text);
  return { ...result, source, set, rollout };
}

const withAutomated = (automated: unknown) => ({ template: { spec: { syncPolicy: { automated } } } });

describe('steps', () => {
  test('become waves, and the rest of the file keeps its text and comments', () => {
    expect(migrate(shop)).toEqual({ text: fixture('shop.migrated.yaml'), rollouts: ['shop'], diagnostics: [] });
  });

  test('pick the same first step as the ApplicationSet controller, for any labels', () => {
    const key = fc.constantFrom('a', 'b');
    const value = fc.constantFrom('x', 'on', '');
    const expression = fc.record({ key, operator: fc.constantFrom('In', 'NotIn', 'Exists'), values: fc.array(value) });
    const steps = fc.array(fc.record({ matchExpressions: fc.array(expression, { maxLength: 2 }) }), { minLength: 1 });
    fc.assert(
      fc.property(steps, fc.dictionary(key, value), (given, labels) => {
        const expected = given.findIndex(({ matchExpressions }) =>
          matchExpressions.every(({ key, operator, values }) => {
            const label = labels[key];
            if (label === undefined) return operator !== 'In';
            return operator === (values.includes(label) ? 'In' : 'NotIn');
          }),
        );
        const { waves = [] } = rolloutSpec.parse(convert({}, given).rollout.spec);
        const member = { ...labels, [ROLLOUT_LABEL]: 'web' };
        expect(waves.findIndex(({ selector }) => selector && matchesSelector(selector, member))).toBe(expected);
      }),
    );
  });

  test.each([
    [2, { maxUpdate: 2 }, 0],
    ['25%', { maxUpdate: '25%' }, 0],
    ['150%', { maxUpdate: '100%' }, 0],
    [0, { approval: true }, 0],
    ['0%', { approval: true }, 0],
    [null, {}, 0],
    ['3', { maxUpdate: 1 }, 1],
  ])('maxUpdate %j gives %j', (maxUpdate, policy, warnings) => {
    const { rollout, diagnostics } = convert({}, [{ maxUpdate }]);
    expect(rollout.spec.waves).toEqual([{ name: 'step-1', selector: {}, ...policy }]);
    expect(diagnostics).toHaveLength(warnings);
  });

  test.each([
    { type: 'RollingSync', rollingSync: { steps: [] } },
    { type: 'RollingSync' },
    { rollingSync: { steps: [{}] } },
  ])('that order nothing are left alone: %j', (strategy) => {
    const { text, source, diagnostics } = convert({ strategy });
    expect(text).toBe(source);
    expect(diagnostics).toMatchObject([{ severity: 'warning', line: 6 }]);
  });
});

test.each([
  [undefined, {}],
  [null, {}],
  [{ selfHeal: true }, { selfHeal: true }],
  [{ prune: true }, { prune: true }],
  [{ enabled: false }, { enabled: true }],
  [
    { enabled: false, prune: true },
    { enabled: true, prune: false },
  ],
])('auto-sync %j becomes %j', (before, after) => {
  expect(convert(withAutomated(before)).set.spec).toEqual({
    template: { metadata: { labels: { [ROLLOUT_LABEL]: 'web' } }, spec: { syncPolicy: { automated: after } } },
  });
});

test('a name too long for a label gives a shorter rollout name, distinct from its neighbours', () => {
  const names = ['1', '2'].map((end) => convert({}, [{}], { name: 'a'.repeat(70) + end }).rollout.metadata.name);
  expect(names.map((name) => name.length)).toEqual([63, 63]);
  expect(names[0]).not.toBe(names[1]);
});

describe('what cannot be carried over', () => {
  const pruning = 'spec:\n  syncPolicy:\n    automated:\n      prune: {{ .prune }}\n';
  const override = { list: withAutomated({ prune: true }) };
  const disabled = withAutomated({ enabled: false });

  test.each<[string, object, unknown[]?]>([
    ['matchLabels', {}, [{ matchLabels: { env: 'dev' } }]],
    ['maxUpdate', {}, [{ maxUpdate: 1.5 }]],
    ['- 7', {}, [{ matchExpressions: [{ key: 'tier', operator: 'In', values: [7] }] }]],
    ['steps', {}, Array.from({ length: 101 }, () => ({}))],
    ['create-only', { syncPolicy: { applicationsSync: 'create-only' } }],
    ['/metadata/labels', { ignoreApplicationDifferences: [{ jsonPointers: ['/spec/source', '/metadata/labels'] }] }],
    [
      '.metadata',
      { ignoreApplicationDifferences: [{ jqPathExpressions: ['.metadata.labels["wavegate.dev/rollout"]'] }] },
    ],
    ['wavegate.dev/wave', { template: { metadata: { labels: { 'wavegate.dev/wave': 'a' } } } }],
    ['automated', { ...disabled, generators: [{ matrix: { generators: [override] } }] }],
    ['templatePatch', { ...disabled, templatePatch: pruning }],
    ['templatePatch', { templatePatch: pruning.replace('prune:', 'enabled:') }],
    ['templatePatch', { templatePatch: 'metadata: {labels: null}' }],
  ])('is an error on the line with %s, and changes nothing', (culprit, spec, steps) => {
    const { text, source, diagnostics } = convert(spec, steps);
    expect(text).toBe(source);
    expect(diagnostics).toMatchObject([{ severity: 'error' }]);
    expect(source.split('\n')[(diagnostics[0]?.line ?? 0) - 1]).toContain(culprit);
  });

  test.each([
    { templatePatch: `${pruning}  source:\n    helm: {valuesObject: {enabled: true}}\n` },
    { generators: [override] },
    { ignoreApplicationDifferences: [{ jsonPointers: ['/metadata/labels/team', '/spec/source/targetRevision'] }] },
  ])('does not include %j', (spec) => {
    expect(convert(spec)).toMatchObject({ rollouts: ['web'], diagnostics: [] });
  });

  test('an ignored sync policy is a warning', () => {
    const { diagnostics } = convert({ ignoreApplicationDifferences: [{ jsonPointers: ['/spec/syncPolicy'] }] });
    expect(diagnostics).toMatchObject([{ severity: 'warning', message: expect.stringContaining('auto-sync off') }]);
  });

  test('a WaveRollout of the same name is not replaced', () => {
    const existing =
      'apiVersion: wavegate.dev/v1alpha1\nkind: WaveRollout\nmetadata: {name: shop, namespace: argocd}\n';
    expect(migrate(`${shop}---\n${existing}`)).toMatchObject({ rollouts: [], diagnostics: [{ line: 10 }] });
  });

  test.each(['a: 1\nb: [\n', 'a: 1\na: 2\n', '\na: *missing\n'])('broken YAML gives no text: %j', (source) => {
    expect(migrate(source)).toEqual({ rollouts: [], diagnostics: [expect.objectContaining({ severity: 'error' })] });
  });
});

describe('files as people save them', () => {
  const migrated = fixture('shop.migrated.yaml');
  const second = (text: string) => text.slice(text.indexOf('apiVersion: argoproj'));

  test.each<[string, (text: string) => string]>([
    ['CRLF', (text) => text.replaceAll('\n', '\r\n')],
    ['a byte order mark', (text) => `\uFEFF${text}`],
    ['a byte order mark on the ApplicationSet', (text) => `\uFEFF${second(text)}`],
    ['markers and empty documents', (text) => `---\n---\n${text}...\n---\n`],
    ['a comment on the marker', (text) => `--- # shop\n\n${second(text)}`],
    ['no final newline', (text) => text.trimEnd()],
  ])('%s', (_, save) => {
    expect(migrate(save(shop)).text).toBe(save(migrated));
  });

  test('lone carriage returns', () => {
    expect(migrate(shop.replaceAll('\n', '\r')).text?.replaceAll('\r', '\n')).toBe(migrated);
  });

  test('an empty file, as a failed export leaves, is pointed out', () => {
    expect(migrate('').diagnostics).toMatchObject([{ severity: 'warning', line: 1 }]);
  });

  test('a second run changes nothing', () => {
    expect(migrate(migrated)).toEqual({ text: migrated, rollouts: [], diagnostics: [] });
  });

  test('anchors and merge keys carry no edit to what shares them', () => {
    const source = fixture('anchors.yaml');
    const [{ items: before }] = read(source);
    const { text, diagnostics } = migrate(source);
    const [{ items: after }] = read(text);
    expect(diagnostics).toEqual([]);
    for (const [index, name] of ['one', 'two'].entries()) {
      const expected = JSON.parse(JSON.stringify(before[index]));
      delete expected.spec.strategy;
      expected.spec.template.metadata.labels[ROLLOUT_LABEL] = name;
      expected.spec.template.spec.syncPolicy.automated = { enabled: true, prune: false };
      expect(after[index * 2]).toEqual(expected);
      expect(after[index * 2 + 1]).toMatchObject({ kind: 'WaveRollout', metadata: { name } });
    }
    expect(after[4]).toEqual(before[2]);
  });

  test.each([stringify, JSON.stringify])('an export loses what the server added', (write) => {
    const server = { uid: 'u', resourceVersion: '7', generation: 2, managedFields: [{}] };
    const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': '{}' };
    const items = [
      { ...applicationSet({}, [{}], { ...server, annotations }), status: {} },
      applicationSet({}, [{}], { ...server, name: 'created' }),
    ];
    const [list] = read(migrate(write({ apiVersion: 'v1', kind: 'List', items })).text);
    const [applied, , created] = list.items;
    expect(list.items).toHaveLength(4);
    expect(applied).toEqual(convert().set);
    expect(created.spec.strategy).toEqual({ type: 'AllAtOnce' });
  });

  test('one JSON object becomes a JSON list', () => {
    const { set, rollout } = convert();
    expect(JSON.parse(migrate(JSON.stringify(applicationSet(), null, 2)).text ?? '').items).toEqual([set, rollout]);
  });
});
