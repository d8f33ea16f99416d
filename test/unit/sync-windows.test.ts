import { describe, expect, test } from 'vitest';
import { forbidsSync, type SyncWindow } from '../../webhook/argo/sync-windows.js';

const MEMBER = { name: 'web-prod', destination: { server: 'https://prod.example.com:6443', namespace: 'shop' } };
const ALWAYS = { kind: 'deny', schedule: '* * * * *', duration: '1h' };
const EVENING = { kind: 'deny', schedule: '0 22 * * *', duration: '1h30m', applications: ['*'] };

const forbids = (windows: SyncWindow[], at = '2026-01-05T12:00:30') =>
  forbidsSync(windows, Date.parse(`${at}Z`))(MEMBER);

describe('when a window is active', () => {
  test.for<[string, SyncWindow, string, boolean]>([
    ['not before it starts', {}, '2026-01-05T21:59:59', false],
    ['once it has started', {}, '2026-01-05T22:00:01', true],
    ['until it ends', {}, '2026-01-05T23:29:59', true],
    ['not after it ends', {}, '2026-01-05T23:30:00', false],
    ['past midnight', { duration: '2.5h' }, '2026-01-06T00:20:00', true],
    ['in a zone east of UTC', { timeZone: 'Asia/Kolkata' }, '2026-01-05T16:31:00', true],
    ['in a zone west of UTC', { timeZone: 'America/St_Johns' }, '2026-01-06T01:31:00', true],
    ['in UTC for an unknown zone', { timeZone: 'Nowhere/Town' }, '2026-01-05T22:01:00', true],
    ['in the zone of its schedule', { schedule: 'CRON_TZ=Asia/Tokyo 0 22 * * *' }, '2026-01-05T22:01:00', false],
    [
      'by the present offset after the clocks change',
      { timeZone: 'Europe/Berlin', duration: '8h' },
      '2026-03-29T04:30:00',
      false,
    ],
    ['on named days only', { schedule: '0 22 ? * SAT,SUN' }, '2026-01-05T22:01:00', false],
    ['on either the date or the weekday', { schedule: '0 22 1 * MON' }, '2026-01-05T22:01:00', true],
    ['in steps from a start', { schedule: '0 2/10 * * *' }, '2026-01-05T22:01:00', true],
    ['not between those steps', { schedule: '0 2/10 * * *' }, '2026-01-05T20:01:00', false],
  ])('%s', ([, window, at, active]) => {
    expect(forbids([{ ...EVENING, ...window }], at)).toBe(active);
  });
});

test.for<[SyncWindow, boolean]>([
  [{}, false],
  [{ applications: ['*-prod'] }, true],
  [{ applications: ['web'] }, false],
  [{ applications: ['web-{prod,staging}'] }, true],
  [{ applications: ['web-[!s]ro?'] }, true],
  [{ applications: ['web-[!p]rod'] }, false],
  [{ applications: ['!api'] }, false],
  [{ clusters: ['*'] }, true],
  [{ clusters: ['https:*:6443'] }, true],
  [{ clusters: [''] }, false],
  [{ applications: ['api'], namespaces: ['shop'] }, true],
  [{ applications: ['api'], namespaces: ['shop'], andOperator: true }, false],
  [{ applications: ['web-*'], namespaces: ['shop'], andOperator: true }, true],
])('whether %j covers a member: %s', ([selection, covered]) => {
  expect(forbids([{ ...ALWAYS, ...selection }])).toBe(covered);
});

test('allow windows forbid syncs while none is active, and an active deny window wins', () => {
  const open = { ...ALWAYS, kind: 'allow', applications: ['*'] };
  const closed = { ...EVENING, kind: 'allow' };
  expect(forbids([closed])).toBe(true);
  expect(forbids([closed, open])).toBe(false);
  expect(forbids([open, { ...open, kind: 'deny' }])).toBe(true);
  expect(forbids([{ ...closed, applications: ['api'] }])).toBe(false);
});

test.for<SyncWindow>([
  { duration: '1d' },
  { duration: '' },
  { schedule: '@daily' },
  { schedule: '0 0 22 * * *' },
  { schedule: '61 * * * *' },
  { schedule: '0 0 30 2 *' },
])('a window with %j forbids syncs of what it covers, as in Argo CD', (broken) => {
  expect(forbids([{ ...EVENING, ...broken }])).toBe(true);
  expect(forbids([{ ...EVENING, ...broken, applications: ['api'] }])).toBe(false);
});
