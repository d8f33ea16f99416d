import { describe, expect, test } from 'vitest';
import { HOLD_ANNOTATION, LAST_APPLIED, PARENT_MANAGER } from '../../../api/names.js';
import { applyEdits, type Edit } from '../../../webhook/admission/edits.js';
import { annotate, REFRESH_ANNOTATION } from '../../../webhook/argo/application.js';
import { at, PARENT, SET, StoredMember } from './member.js';

const PARAMETERS = [
  { name: 'image', value: 'web:v1' },
  { name: 'size', value: '1' },
];
const LIVE = {
  project: 'shop',
  source: { repoURL: 'r', path: 'web', helm: { parameters: PARAMETERS, values: 'a: 1\nb: 1\n' } },
  syncPolicy: { automated: { prune: true } },
};
const live = (...edits: Edit[]) => applyEdits(LIVE, edits);
const image = (value: string) => at('source.helm.parameters.0.value', value);
const added = (name: string) => at('source.helm.parameters', [...PARAMETERS, { name, value: '1' }]);
const PATH = at('source.path', 'shop');
const CURE = /wavegate promote web --app a -n argocd.*wavegate discard web --app a -n argocd/;

describe.each(['kubectl-patch', 'kubectl-edit'])('an edit by %s on top of one by kubectl-patch', (second) => {
  test.each([
    ['another field', image('web:v2'), PATH],
    ['another item of a list', image('web:v2'), at('source.helm.parameters.1.value', '2')],
    ['the same field', image('web:v2'), image('web:v3')],
    ['a removal of what contains it', image('web:v2'), at('source.helm')],
    ['another key of a new map', at('source.helm.valuesObject.a', 1), at('source.helm.valuesObject.b', 2)],
  ])('arrives with it: %s', (_, first, next) => {
    const member = new StoredMember(LIVE);
    member.edit('kubectl-patch', first);
    member.edit(second, next);
    expect(member.release()).toEqual(live(first, next));
  });

  test.each([
    ['two additions to a list', added('x'), added('y'), 'spec.source.helm.parameters'],
    ['an addition to an edited list', image('web:v2'), added('y'), 'spec.source.helm.parameters'],
    ['one block of text', at('source.helm.values', 'a: 2\nb: 1\n'), at('source.helm.values', 'a: 1\nb: 2\n'), 'values'],
    ['a part of what is removed', at('source.helm'), image('web:v2'), 'spec.source.helm '],
    ['a change of project', at('project', 'admin'), PATH, 'spec.project'],
  ])('is refused with the cure, and loses nothing: %s', (_, first, next, field) => {
    const member = new StoredMember(LIVE);
    member.edit('kubectl-patch', first);
    expect(() => member.edit(second, next)).toThrow(field);
    expect(() => member.edit(second, next)).toThrow(CURE);
    expect(member.release()).toEqual(live(first));
  });
});

test("an owner's pass replaces only its own part", () => {
  const member = new StoredMember(LIVE);
  member.declare(SET, live(PATH));
  member.edit('updater', image('web:v2'));
  expect(member.declare(SET, LIVE).outcome).toBe('withdrawn');
  expect(member.release()).toEqual(live(image('web:v2')));
});

test('removing the annotation by hand withdraws nothing', () => {
  const member = new StoredMember(LIVE);
  member.app = annotate(member.app, { [LAST_APPLIED]: JSON.stringify({ spec: LIVE }) });
  member.edit('kubectl-patch', PATH);
  member.declare('kubectl-annotate', LIVE);
  expect(member.wanted).toEqual(live(PATH));
});

test("Argo CD's status patch that removes every annotation does not revert a parent's change", () => {
  const member = new StoredMember(LIVE);
  member.declare(PARENT, live(PATH));
  const metadata = { ...member.app.metadata, annotations: undefined };
  member.write(PARENT, { ...member.app, metadata, status: { reconciledAt: '2026-01-01T00:00:00Z' } });
  expect(member.release()).toEqual(live(PATH));
});

test.each([
  ['its own account', PARENT],
  ['an account that it impersonates', PARENT_MANAGER],
])("a parent's sync under %s reverts although it keeps the annotations", (_, sender) => {
  const member = new StoredMember(LIVE);
  const sync = (spec: object) =>
    member.write(sender, annotate({ ...member.app, spec }, { [LAST_APPLIED]: JSON.stringify({ spec }) }));
  sync(live(PATH));
  expect(member.wanted).toEqual(live(PATH));
  sync(LIVE);
  expect(member.annotation).toBeUndefined();
});

test("a set's patch that removes every annotation leaves a pending refresh", () => {
  const member = new StoredMember(LIVE);
  member.declare(SET, live(PATH));
  member.app = annotate(member.app, { [REFRESH_ANNOTATION]: 'normal' });
  member.write(SET, { metadata: { ...member.app.metadata, annotations: undefined }, spec: live(PATH) });
  expect(member.app.metadata.annotations?.[REFRESH_ANNOTATION]).toBe('normal');
});

test('a replace, which names no uid, can be released', () => {
  const member = new StoredMember(LIVE);
  const { metadata } = member.app;
  member.write('kubectl-replace', applyEdits({ metadata, spec: live(PATH) }, [at('metadata.uid')]));
  member.app = applyEdits(member.app, [at('metadata.uid', metadata.uid)]);
  expect(member.release()).toEqual(live(PATH));
});

test('a writer whose held edit is overridden does not come to own the field', () => {
  const member = new StoredMember(LIVE);
  const fieldsV1 = { 'f:spec': { 'f:source': { 'f:path': {}, 'f:chart': {} } } };
  const managedFields = [{ manager: 'kubectl-patch', operation: 'Update', fieldsV1 }];
  const spec = live(PATH, at('source.chart', 'web'));
  member.write('kubectl-patch', { metadata: { ...member.app.metadata, managedFields }, spec });
  member.declare(SET, live(at('source.path', 'other')));
  member.release();
  expect(member.app.metadata.managedFields?.map((entry) => entry.fieldsV1)).toEqual([
    { 'f:spec': { 'f:source': { 'f:chart': {} } } },
  ]);
});

test('switching auto-sync on is held even if all its fields are false', () => {
  const member = new StoredMember(live(at('syncPolicy')));
  member.declare(SET, live(at('syncPolicy.automated.prune', false)));
  expect(member.app.spec.syncPolicy).toBeUndefined();
  expect(member.release().syncPolicy).toEqual({ automated: { prune: false } });
});

test('switching auto-sync off passes at once, and a release does not undo it', () => {
  const member = new StoredMember(LIVE);
  member.declare(SET, live(PATH, at('syncPolicy.automated.selfHeal', true)));
  member.edit('kubectl-patch', at('syncPolicy.automated'));
  expect(member.app.spec).toEqual(live(at('syncPolicy.automated')));
  expect(member.release()).toEqual(live(PATH, at('syncPolicy.automated')));
});

test('client-side Helm may overwrite its held change, and is refused where it may mean to keep or revert it', () => {
  const member = new StoredMember(LIVE);
  member.edit('helm', image('web:v2'));
  expect(() => member.edit('helm')).toThrow('`wavegate discard web -n argocd` first');
  expect(() => member.edit('helm', PATH)).toThrow('an earlier Helm change is held');
  member.edit('helm', image('web:v3'));
  expect(member.release()).toEqual(live(image('web:v3')));
});

describe('a discarded change', () => {
  test('stays rejected when its edits are sent again one by one', () => {
    const member = new StoredMember(LIVE);
    member.edit('updater', image('web:v2'));
    member.edit('updater', PATH);
    member.ask({ action: 'discard' });
    expect(member.edit('updater', PATH).warnings?.[0]).toContain('was discarded');
    expect(member.wanted).toEqual(LIVE);
  });

  test('stays rejected when empty fields come and go', () => {
    const member = new StoredMember(live(at('source.directory.recurse', false)));
    member.declare(SET, live(PATH));
    member.ask({ action: 'discard' });
    member.app = { ...member.app, spec: LIVE };
    member.declare(SET, live(PATH));
    expect(member.wanted).toEqual(LIVE);
  });

  test('to an item of a list does not disturb the release of a shorter list', () => {
    const member = new StoredMember(LIVE);
    const [size, shorter] = [at('source.helm.parameters.1.value', '2'), at('source.helm.parameters', [])];
    member.declare(SET, live(size));
    member.ask({ action: 'discard' });
    member.edit('kubectl-patch', shorter);
    expect(member.release()).toEqual(live(shorter));
    member.declare(SET, live(size));
    expect(member.wanted).toEqual(live(shorter));
  });

  test("of another writer does not keep an apply's bookkeeping from being released", () => {
    const member = new StoredMember(LIVE);
    member.edit('updater', image('web:v2'));
    member.ask({ action: 'discard' });
    const applied = { [HOLD_ANNOTATION]: undefined, [LAST_APPLIED]: JSON.stringify({ spec: live(PATH) }) };
    member.write('kubectl-client-side-apply', annotate({ ...member.app, spec: live(PATH) }, applied));
    member.release();
    expect(JSON.parse(member.app.metadata.annotations?.[LAST_APPLIED] ?? '')).toMatchObject({ spec: live(PATH) });
  });
});

test('releasing a pinned change leaves what came later held', () => {
  const member = new StoredMember(LIVE);
  member.declare(SET, live(image('web:v2')));
  member.ask({ action: 'pin', batch: 'b1' });
  member.declare(SET, live(image('web:v3'), PATH));
  member.ask({ action: 'release', vetted: true, batch: 'b1' });
  expect(member.app.spec).toEqual(live(image('web:v2')));
  expect(member.release()).toEqual(live(image('web:v3'), PATH));
});

test('a write against an old version is left for the API server to answer with a conflict', () => {
  const member = new StoredMember(LIVE);
  member.edit('kubectl-patch', at('project', 'admin'));
  const stale = { metadata: { ...member.app.metadata, resourceVersion: '7' }, spec: live(PATH) };
  expect(member.write('argocd-server', stale)).toMatchObject({ patch: [], notices: [] });
});

test('another spelling of the current version is gated like any write', () => {
  const member = new StoredMember(LIVE);
  member.write('kubectl-patch', { metadata: { ...member.app.metadata, resourceVersion: '01' }, spec: live(PATH) });
  expect(member.app.spec).toEqual(LIVE);
});
