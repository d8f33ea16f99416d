import fc from 'fast-check';
import { expect, test } from 'vitest';
import { withAutoSyncOff } from '../../../webhook/admission/hold.js';
import { canonicalText } from '../../../webhook/argo/spec.js';
import { anySpec, nearSpecs } from '../../support/spec-arbitraries.js';
import { SET, StoredMember } from './member.js';

const RUNS = { seed: 20_260_102, numRuns: 1000 };
const pairs = fc.oneof(nearSpecs, fc.tuple(anySpec, anySpec));

/** As text with sorted keys, because `toEqual` does not compare a key called `__proto__` like any other. */
const exactly = (spec: unknown) =>
  JSON.stringify(spec, (_key, value: unknown) =>
    value && typeof value === 'object' && !Array.isArray(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value,
  );

test('holding then releasing any spec gives exactly that spec', () => {
  const property = fc.property(pairs, ([live, sent]) => {
    const member = new StoredMember(live);
    member.declare(SET, sent);
    expect(canonicalText(member.app.spec)).toBe(canonicalText(withAutoSyncOff(live, sent)));
    if (member.annotation) member.release();
    expect(exactly(member.app.spec)).toBe(exactly(sent));
    expect(member.annotation).toBeUndefined();
  });
  fc.assert(property, RUNS);
  expect(Object.keys(Object.prototype)).toEqual([]);
});

test('sending any spec again changes nothing, and a second spec replaces it whole', () => {
  const property = fc.property(pairs, anySpec, ([first, second], live) => {
    const member = new StoredMember(live);
    member.declare(SET, first);
    const stored = exactly(member.app);
    member.declare(SET, first);
    expect(exactly(member.app)).toBe(stored);
    member.declare(SET, second);
    if (member.annotation) member.release();
    expect(exactly(member.app.spec)).toBe(exactly(second));
  });
  fc.assert(property, RUNS);
});

test('any discarded spec stays rejected while it is sent again, and can be restored', () => {
  const property = fc.property(pairs, ([live, sent]) => {
    const member = new StoredMember(live);
    member.declare(SET, sent);
    fc.pre(member.annotation !== undefined);
    member.ask({ action: 'discard' });
    member.declare(SET, sent);
    expect(exactly(member.wanted)).toBe(exactly(member.app.spec));
    member.ask({ action: 'restore' });
    expect(exactly(member.release())).toBe(exactly(sent));
  });
  fc.assert(property, RUNS);
});
