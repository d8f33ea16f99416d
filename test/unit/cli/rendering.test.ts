import { stripVTControlCharacters } from 'node:util';
import { expect, onTestFinished, test, vi } from 'vitest';
import { parse } from 'yaml';
import { HOLD_ANNOTATION } from '../../../api/names.js';
import { renderApprovals, renderDiffs } from '../../../cli/output/diff-view.js';
import { formatDocument } from '../../../cli/output/documents.js';
import { renderRollout, renderRollouts } from '../../../cli/output/status-view.js';
import { coloured, paintFor, uncoloured } from '../../../cli/output/text.js';
import { heldDiffs } from '../../../operator/diff.js';
import { encodeRecord } from '../../../webhook/admission/record.js';
import { annotate, type Application } from '../../../webhook/argo/application.js';
import { trackOf } from '../../../webhook/argo/tracks.js';
import { ago, BEHIND, holding, memberOf, NOW, partFor, rolloutWith, specOf, waveStatus } from './fixtures.js';

const view = { paint: uncoloured, now: NOW };
const soaking = rolloutWith({
  wave: 'canary',
  ready: '1/4',
  reason: 'Soaking',
  message: 'wave canary is soaking',
  waves: [
    waveStatus('canary', {
      phase: 'Soaking',
      soakEndsAt: ago(-210),
      checks: [{ name: 'errors', result: 'Passed', message: '0.01', at: ago(5) }],
    }),
    waveStatus('prod', { phase: 'Waiting', reason: 'WaitingForWave', members: 3, ready: 0, held: 2, excluded: 1 }),
  ],
  exclusions: [{ selector: { matchLabels: { region: 'ap' } }, until: ago(-86_400), reason: 'outage', by: 'admin' }],
});
const diffOf = async (members: Application[], rollout = rolloutWith()) =>
  renderDiffs(await heldDiffs([rollout], members), uncoloured).join('\n');

test('status shows the waves, the countdown, checks and exclusions', () => {
  expect(renderRollout(soaking, view)).toEqual([
    'Rollout:   argocd/web',
    'Phase:     Progressing',
    'Ready:     1/4',
    'Reason:    Soaking, for 1m30s',
    'Message:   wave canary is soaking',
    '',
    'WAVE     PHASE     READY   UPDATING   HELD   FAILED   EXCLUDED   DETAIL',
    'canary   Soaking   1/1     -          -      -        -          soak ends in 3m30s',
    'prod     Waiting   0/3     -          2      -        1          after wave canary',
    '',
    'CHECK    WAVE     RESULT   AGE   MESSAGE',
    'errors   canary   Passed   5s    0.01',
    '',
    'EXCLUDED    ENDS IN   REASON',
    'region=ap   1d        outage (admin)',
  ]);
});

test('colour changes no alignment, and needs a terminal without NO_COLOR', () => {
  const lines = renderRollout(soaking, { ...view, paint: coloured });
  expect(lines.join()).toContain('\x1b[');
  expect(lines.map(stripVTControlCharacters)).toEqual(renderRollout(soaking, view));
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv('TERM', 'xterm').stubEnv('NO_COLOR', '');
  expect([paintFor({ isTTY: true }), paintFor({})]).toEqual([coloured, uncoloured]);
  vi.stubEnv('NO_COLOR', '1');
  expect(paintFor({ isTTY: true })).toBe(uncoloured);
});

test('a status of an older spec does not pass for Complete', () => {
  const [, row] = renderRollouts([rolloutWith({ phase: 'Complete', observedGeneration: 0 })], view);
  expect(row).toMatch(/^web +Unobserved .*has not yet observed its latest spec$/);
});

test('text from the cluster stays text, in every format', async () => {
  const message = 'é \x1b[2J\x9b1m\r\u202e\x7f\nend';
  const rollout = rolloutWith({ message });
  const [json, yaml] = [formatDocument({ message }, 'json'), formatDocument({ message }, 'yaml')];
  expect(renderRollouts([rollout], view)[1]).toContain(String.raw`é \u001b[2J\u009b1m\u000d\u202e\u007f end`);
  for (const text of [json, yaml, await diffOf([holding(memberOf('a', 'prod'), message)])])
    expect(text.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u);
  expect([JSON.parse(json), parse(yaml), parse(formatDocument('a\u202eb', 'yaml'))]).toEqual([
    { message },
    { message },
    'a\u202eb',
  ]);
});

test('diff shows one change once for each wave, in wave order, whatever else the specs hold', async () => {
  const values = (name: string, tag: string) => `name: ${name}\na: 1\nb: 2\nc: 3\ntag: ${tag}\n`;
  const member = (name: string, wave: string, tag = 'v2') =>
    holding(memberOf(name, wave, {}, values(name, 'v1')), values(name, tag));
  const fleet = Array.from({ length: 20 }, (_, at) => member(`p${at}`, 'prod'));
  const text = await diffOf([...fleet, member('q', 'prod', 'v3'), member('z', 'canary'), memberOf('idle', 'prod')]);
  expect(text.match(/^(#|[-+] ).*/gm)).toEqual([
    '# rollout web, wave canary: z',
    '-        tag: v1',
    '+        tag: v2',
    '# rollout web, wave prod: the same for 20 members, p0, p1, p2, p3, p4, p5, p6, p7 and 12 more',
    '-        tag: v1',
    '+        tag: v2',
    '# rollout web, wave prod: q',
    '-        tag: v1',
    '+        tag: v3',
  ]);
});

test('diff marks what is discarded, queued and corrupt', async () => {
  const app = memberOf('a', 'prod');
  expect(await diffOf([holding(app, 'tag: v2\n', { discarded: true })])).toContain(
    '+++ discarded/a (discarded: will not be delivered)',
  );
  expect(await diffOf([annotate(app, { [HOLD_ANNOTATION]: 'junk' })])).toContain(
    'cannot be used (it is not a hold record)',
  );

  const batch = { digest: 'd', at: ago(5), sealed: true };
  const record = {
    parts: [partFor(app, 'tag: v3\n')],
    pinned: { batch: batch.at, parts: [partFor(app, 'tag: v2\n')] },
  };
  const text = await diffOf([annotate(app, { [HOLD_ANNOTATION]: encodeRecord(record, app) })], rolloutWith({ batch }));
  expect(text.match(/^\+.*/gm)).toEqual([
    '+++ held/a',
    '+        tag: v2',
    '+++ queued/a (queued behind the change under way)',
    '+        tag: v3',
  ]);
});

test('diff shows the commit that an approval would cover, also where it is still unseen', async () => {
  expect(await diffOf([memberOf('a', 'prod', BEHIND)])).toContain('# commit shop@main: aaaaaaaaaaaa -> bbbbbbbbbbbb');
  const inTheSameSecond = memberOf('a', 'prod', { ...BEHIND, reconciledAt: ago(600) });
  expect(await diffOf([inTheSameSecond])).toContain('aaaaaaaaaaaa -> bbbbbbbbbbbb');
  const pending = { digest: 'd', revisions: { [trackOf(specOf('a', '').source!).id]: 'c'.repeat(40) } };
  const groups = await heldDiffs(
    [rolloutWith({ waves: [waveStatus('prod', { pending })] })],
    [memberOf('a', 'prod', BEHIND), memberOf('b', 'prod')],
  );
  expect(renderDiffs(groups, uncoloured)).toEqual([
    '# rollout web, wave prod: the same for 2 members, a, b',
    '# commit shop@main: aaaaaaaaaaaa -> cccccccccccc',
  ]);
  expect(renderApprovals(groups, uncoloured)).toEqual([
    expect.stringMatching(/wavegate approve web --wave prod --change \w{12} -n argocd/),
  ]);
});
