import { expect, test } from 'vitest';
import { matchesSelector } from '../../../api/selector.js';
import { appOption, duration } from '../../../cli/flag-values.js';
import { formatSelector, parseSelector } from '../../../cli/label-selector.js';
import { approvalOf, changeId } from '../../../operator/approval.js';
import { nearNames, UnknownName } from '../../../operator/near-names.js';
import { NEW, OLD, rolloutWith, waveStatus } from './fixtures.js';

test.for([
  ['env=prod', true],
  ['env == prod , example.com/region in (eu, us)', true],
  ['env!=prod', false],
  ['tier!=web,tier notin (a,b),!tier', true],
  ['env,blank=', true],
  ['!env', false],
] as const)('the selector %s', ([text, matches]) => {
  const selector = parseSelector(text);
  expect(matchesSelector(selector, { env: 'prod', 'example.com/region': 'eu', blank: '' })).toBe(matches);
  expect(parseSelector(formatSelector(selector))).toEqual(selector);
});

test.for(['', ' ', 'a=b,', 'a in ()', 'a in (b', 'a=b c', '=b', 'a>1'])('"%s" is no selector', (text) => {
  expect(() => parseSelector(text)).toThrow('Write terms like');
});

test('a selector is the same however it is spelt', () => {
  expect(parseSelector('b in (y,x), a==1')).toEqual(parseSelector('a=1,b in (x,y)'));
});

test('durations may have days, and are above zero', () => {
  expect(['7d', '1d12h', '90s'].map(duration)).toEqual([604_800_000, 129_600_000, 90_000]);
  for (const text of ['', 'd', '0d', '7', '1w', '-1h', '1h1d']) expect(() => duration(text)).toThrow('above zero');
});

test('an empty --app does not stand for every member', () => {
  expect(() => appOption('').parseArg?.('', undefined)).toThrow('empty');
});

test('near names are slips and parts, nearest first', () => {
  const names = ['web-prod-eu', 'web-prod-us', 'database', 'db'];
  expect(nearNames('web-prod-ue', names)).toEqual(['web-prod-us', 'web-prod-eu']);
  expect(nearNames('Data', names)).toEqual(['database']);
  expect(nearNames('zz', names)).toEqual([]);
  expect(new UnknownName('no such', 'zz', ['web', 'shop']).message).toBe('no such; there are only web, shop');
});

test('an approval is bound to the specs and the commits that were shown', () => {
  const pending = { digest: 'd', revisions: { one: OLD, two: NEW } };
  const rollout = rolloutWith({ waves: [waveStatus('canary'), waveStatus('prod', { pending })] });
  const change = changeId({ digest: 'd', revisions: { two: NEW, one: OLD } });
  expect(approvalOf(rollout, { change })).toEqual({ verb: 'approve', wave: 'prod', change: pending });
  for (const other of [
    { ...pending, digest: 'e' },
    { digest: 'd', revisions: { one: NEW, two: NEW } },
  ])
    expect(() => approvalOf(rollout, { change: changeId(other) })).toThrow('not what is held now');
  expect(() => approvalOf(rollout, { change: '' })).toThrow('not what is held now');
  expect(() => approvalOf(rollout, { wave: 'canary' })).toThrow('does not need approval');
  expect(() => approvalOf(rollout, { wave: 'prd' })).toThrow('did you mean prod?');
});
