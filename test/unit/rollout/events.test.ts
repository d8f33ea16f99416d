import { expect, test } from 'vitest';
import { Tracker } from '../../../webhook/rollout/tracker.js';
import { Journal } from '../../../webhook/rollout/journal.js';
import { project, type Member } from '../../../webhook/rollout/member.js';
import { urgencyOf } from '../../../webhook/rollout/urgency.js';
import { deployed } from './stories.js';

const world = deployed([2], {});
const [first, second] = world.names.map((name) => project(world.api.get(name))) as [Member, Member];
const finishedAt = first.lastSync!.finishedAt!;

function isNews(before: Partial<Member>, after: Partial<Member>): boolean {
  const tracker = new Tracker();
  tracker.upsert({ ...first, ...before }, 1);
  const { version } = tracker.journal;
  tracker.upsert({ ...first, ...before, resourceVersion: 'next', ...after }, 2);
  return tracker.journal.version !== version;
}

test("Argo CD's poll of a member is no news, unless it is the first to show how a sync ended", () => {
  const late = { reconciledAt: finishedAt + 60_000 };
  const polled = { reconciledAt: finishedAt + 120_000 };
  const commitHeld = { sync: 'OutOfSync', revisions: ['newer'] };
  expect(isNews(late, polled)).toBe(false);
  expect(isNews({ ...late, ...commitHeld }, polled)).toBe(false);
  expect(isNews({ reconciledAt: finishedAt, ...commitHeld }, polled)).toBe(true);
  expect(isNews({ reconciledAt: finishedAt + 1000, ...commitHeld }, polled)).toBe(true);
  expect(isNews(late, { ...polled, revisions: ['newer'] })).toBe(true);
  expect(isNews(late, { ...polled, health: 'Degraded' })).toBe(true);
});

test.each([
  [false, ['progress', 'decision', 'progress', 'decision', 'ends-wait']],
  [true, ['progress', 'decision', 'decision', 'decision', 'ends-wait']],
])(
  'only a failure, a free place and the last member to be Ready need a pass at once (maxUpdate: %s)',
  (rationed, expected) => {
    const tracker = new Tracker();
    const members = new Set([first, second].map((member) => tracker.upsert({ ...member, health: 'Progressing' }, 1)));
    const saw = (member: Member, health: string) =>
      urgencyOf(tracker.upsert({ ...member, health }, 2), { members, rationed }, tracker.isMember);
    expect([
      saw(first, 'Progressing'),
      saw(first, 'Degraded'),
      saw(first, 'Healthy'),
      saw(first, 'Progressing'),
      saw(second, 'Healthy'),
    ]).toEqual(expected);
  },
);

test('a reader that the journal no longer reaches back to is told so', () => {
  const journal = new Journal<number>();
  for (let item = 0; item < 10_000; item++) journal.note(item);
  expect([journal.since(0), journal.since(9998)]).toEqual([undefined, [9998, 9999]]);
  journal.noteUpheaval();
  expect([journal.since(10_000), journal.since(journal.version)]).toEqual([undefined, []]);
});
