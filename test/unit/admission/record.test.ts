import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { HOLD_ANNOTATION } from '../../../api/names.js';
import { readRecord } from '../../../webhook/admission/record.js';
import { annotate, type Application } from '../../../webhook/argo/application.js';
import { MAX_UNPACKED_BYTES, pack } from '../../../webhook/argo/packing.js';
import { at, SET, StoredMember } from './member.js';

const withHelm = (helm: object) => ({ project: 'shop', source: { repoURL: 'r', helm } });
const noise = (count: number, salt: string) =>
  Array.from({ length: count }, (_, index) => hash('sha256', salt + index));
const manyKeys = (count: number, value: unknown) =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`setting-number-${index}`, value]));

function held(): StoredMember {
  const member = new StoredMember(withHelm({ values: 'v1' }));
  member.declare(SET, withHelm({ values: 'v2' }));
  return member;
}

describe('limits', () => {
  test('one changed line in 300 KiB of values takes a small record', () => {
    const lines = noise(4800, 'a');
    const member = new StoredMember(withHelm({ values: lines.join('\n') }));
    const sent = withHelm({ values: lines.with(2000, 'changed').join('\n') });
    member.declare(SET, sent);
    expect(member.annotation?.length).toBeLessThan(1024);
    expect(member.release()).toEqual(sent);
  });

  test('a change to each of 15,000 values is held, sent again, combined and released', () => {
    const member = new StoredMember(withHelm({ valuesObject: manyKeys(15_000, 1) }));
    const sent = withHelm({ valuesObject: manyKeys(15_000, 2) });
    member.declare(SET, sent);
    member.declare(SET, sent);
    member.edit('kubectl-patch', at('source.path', 'web'));
    expect(member.release()).toEqual({ ...sent, source: { ...sent.source, path: 'web' } });
  });

  test.each([
    ['does not fit in the annotations', { values: noise(9000, 'b').join('\n') }, /too large to hold.*256 KiB/],
    [
      'could not be read back',
      { valuesObject: { ['k'.repeat(500_000)]: manyKeys(20_000, 1) } },
      /too large to hold.*8 MiB/,
    ],
    ['has a number that would be rounded', { valuesObject: { id: 2 ** 60 } }, /valuesObject\.id .* Put it in quotes/],
  ])('a change that %s is refused, and the held one stays', (_, helm, message) => {
    const member = held();
    expect(() => member.declare(SET, withHelm(helm))).toThrow(message);
    expect(member.release()).toEqual(withHelm({ values: 'v2' }));
  });
});

describe('a record that cannot be used', () => {
  const bomb = pack({ parts: [], autoSync: false, lastApplied: 'x'.repeat(MAX_UNPACKED_BYTES) }, '');
  const replaced = (change: (text: string) => string) => {
    const member = held();
    member.app = annotate(member.app, { [HOLD_ANNOTATION]: change(member.annotation ?? '') });
    return member;
  };

  test.each([
    ['is no record', () => 'hello', 'not a hold record'],
    ['is cut short', (text: string) => text.slice(0, -12), 'damaged'],
    ['inflates past the limit', (text: string) => text.replace(/[^.]*$/, bomb), 'too large'],
    ['is of a later format', (text: string) => text.replace('v1', 'v2'), 'newer than this release'],
    ['has another seal', (text: string) => text.replace(/\.\w+\./, '.0.'), 'another object'],
  ])('because it %s is never released, and refuses edits with the cure', (_, change, why) => {
    const member = replaced(change);
    expect(readRecord(member.app).corrupt).toContain(why);
    expect(() => member.release()).toThrow(why);
    expect(() => member.edit('kubectl-patch', at('source.path', 'web'))).toThrow('wavegate discard web --app a');
    member.ask({ action: 'discard' });
    expect(member.app.metadata.annotations).toBeUndefined();
  });

  test('is reported and replaced when its writer sends the spec again', () => {
    const member = replaced(() => 'hello');
    expect(member.declare(SET, withHelm({ values: 'v2' })).notices).toMatchObject([{ reason: 'CorruptRecord' }]);
    expect(member.release()).toEqual(withHelm({ values: 'v2' }));
  });
});

test('only the controller can ask for a release', () => {
  const member = held();
  const before = member.app;
  member.ask({ action: 'release', vetted: true }, 'kubectl-annotate');
  expect(member.app).toEqual(before);
});

// Never rewrite this fixture: an upgrade finds such records on members, and must deliver them.
describe('records in format v1', () => {
  const cases = JSON.parse(readFileSync(new URL('fixtures/held-v1.json', import.meta.url), 'utf8')) as {
    name: string;
    held: Application;
    released: Application;
  }[];

  test.each(cases)('are released as they were written: $name', ({ held: stored, released }) => {
    const member = new StoredMember({});
    member.app = stored;
    member.release();
    expect(member.app).toEqual(released);
  });
});
