import { expect, test } from 'vitest';
import {
  Application,
  type ApplicationProps,
  AppOfApps,
  WaveRollout,
  type WaveRolloutProps,
} from '../../../generator/index.js';
import { mistakesOf, newFleet, source, wavesOf } from './fleet-reader.js';

const named = { waves: [{ name: 'canary' }, { name: 'prod' }] };

function withRollout(props?: WaveRolloutProps) {
  const { fleet, root } = newFleet();
  const rollout = new WaveRollout(root, 'web', props);
  const member = (id: string, more?: ApplicationProps, scope = root) =>
    new Application(scope, id, { rollout, source, ...more });
  return { fleet, root, rollout, member };
}

test('dependsOn puts each member one wave after its latest prerequisite', () => {
  const { fleet, member } = withRollout();
  const [web, api, cache, database] = [member('web'), member('api'), member('cache'), member('database')];
  web.dependsOn(api, cache);
  api.dependsOn(database);
  member('report').dependsOn(member('archive', { wave: 10 }));
  expect(wavesOf(fleet)).toEqual({ database: '1', cache: '1', api: '2', web: '3', archive: '10', report: '11' });
});

test('dependsOn walks named waves, and says when they run out', () => {
  const { fleet, member } = withRollout(named);
  const second = member('second').dependsOn(member('first'));
  expect(wavesOf(fleet)).toEqual({ first: 'canary', second: 'prod' });
  member('third').dependsOn(second);
  expect(mistakesOf(fleet)).toEqual([
    '[root/root/third] dependsOn puts it after the last wave, "prod": add a wave to the rollout',
  ]);
});

test('a chain longer than the call stack is computed', () => {
  const { fleet, member } = withRollout();
  const chain = Array.from({ length: 12_000 }, (_, i) => member(`app-${i}`));
  for (const [i, app] of chain.slice(0, -1).entries()) app.dependsOn(chain[i + 1]!);
  expect(fleet.files().get('apps/root/application.app-0.yaml')).toContain('wavegate.dev/wave: "12000"');
});

test('a cycle is named, without what merely leads to it', () => {
  const { fleet, member } = withRollout();
  const [outside, a, b, c] = [member('outside'), member('a'), member('b'), member('c')];
  outside.dependsOn(a.dependsOn(b.dependsOn(c.dependsOn(a))));
  expect(mistakesOf(fleet)).toEqual([
    expect.stringContaining('[root/root/a] dependsOn forms a cycle, a -> b -> c -> a:'),
  ]);
});

test('a cycle of rollouts is named', () => {
  const { fleet, root, rollout } = withRollout({ dependsOn: ['platform'] });
  new WaveRollout(root, 'platform', { dependsOn: [rollout] });
  expect(mistakesOf(fleet)).toEqual([expect.stringContaining('web -> platform -> web')]);
});

test('dependsOn that a fixed wave or another rollout would defeat is refused', () => {
  const { fleet, root, member } = withRollout(named);
  const database = member('database', { wave: 'prod' });
  member('api', { wave: 'prod' }).dependsOn(database);
  new Application(root, 'loner', { source }).dependsOn(database);
  expect(mistakesOf(fleet)).toEqual([
    expect.stringContaining('[root/root/api] it depends on "database", but its wave "prod" is not after "prod"'),
    expect.stringContaining('[root/root/loner] it depends on "database", but they are not in one rollout'),
  ]);
});

test.each<[WaveRolloutProps, ApplicationProps, string]>([
  [named, { wave: 'porod' }, 'rollout "web" has no wave "porod": use one of canary, prod'],
  [named, { rollout: 'web', wave: 1 }, 'has no wave "1"'],
  [
    named,
    { rollout: undefined, metadata: { labels: { 'wavegate.dev/rollout': 'web', 'wavegate.dev/wave': 'x' } } },
    'has no wave "x"',
  ],
  [{}, { wave: 'prod' }, 'has no wave "prod": use a whole number from 0, or list waves'],
  [named, {}, 'it is a member but in no wave'],
  [named, { rollout: undefined, wave: 'prod' }, 'it has a wave but no rollout'],
  [named, { wave: 'prod', metadata: { namespace: 'team' } }, 'set metadata.namespace to argocd'],
  [
    { waves: [{ name: 'prod', soak: '5 minutes' }] },
    { wave: 'prod' },
    '[root/root/rollout:web] spec.waves.0.soak: write a duration like',
  ],
])('%j with %j fails at synth', (rollout, props, mistake) => {
  const { fleet, member } = withRollout(rollout);
  member('api', props);
  expect(mistakesOf(fleet)).toEqual([expect.stringContaining(mistake)]);
});

test('a member that a selector picks gets no wave label, and can be depended on', () => {
  const { fleet, member } = withRollout({
    waves: [{ name: 'dev', selector: { matchLabels: { env: 'dev' } } }, { name: 'prod' }],
  });
  member('second').dependsOn(member('first', { metadata: { labels: { env: 'dev' } } }));
  expect(wavesOf(fleet)).toEqual({ second: 'prod' });
});

test("a child's wave is never before its parent's, at any depth", () => {
  const { fleet, root, rollout, member } = withRollout();
  const inner = new AppOfApps(new AppOfApps(root, 'outer', { rollout, wave: 2 }), 'inner');
  member('second', {}, inner).dependsOn(member('first', {}, inner));
  expect(wavesOf(fleet)).toEqual({ outer: '2', first: '2', second: '3' });
  member('early', { wave: 1 }, inner);
  expect(mistakesOf(fleet)).toEqual([
    expect.stringContaining('would wait for its parent "outer" in the later wave "2"'),
  ]);
});
