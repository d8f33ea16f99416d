import { expect, test } from 'vitest';
import {
  Application,
  ApplicationSet,
  type ApplicationSetProps,
  param,
  splitIntoWaves,
  WaveRollout,
} from '../../../generator/index.js';
import { mistakesOf, newFleet, objectOf, source } from './fleet-reader.js';

/** A rollout in which some members use `dependsOn`, and a set that leaves its waves to the selectors. */
function fleetWith(generators: ApplicationSetProps['generators']) {
  const { fleet, root } = newFleet();
  const waves = [{ name: 'first' }, { name: 'second' }, { name: 'prod', selector: { matchLabels: { env: 'prod' } } }];
  const rollout = new WaveRollout(root, 'web', { waves });
  new Application(root, 'api', { rollout, source }).dependsOn(new Application(root, 'database', { rollout, source }));
  const metadata = { name: `web-${param('env')}`, labels: { env: param('env') } };
  new ApplicationSet(root, 'set', { rollout, generators, template: { metadata, source } });
  return fleet;
}

test('a set whose labels only Argo CD can tell gets no computed wave', () => {
  const fleet = fleetWith([{ git: { repoURL: source.repoURL, revision: 'HEAD', files: [{ path: '*.json' }] } }]);
  const set = JSON.stringify(objectOf(fleet, 'ApplicationSet', 'set'));
  expect(set).toContain('wavegate.dev/rollout');
  expect(set).not.toContain('wavegate.dev/wave');
});

test('a computed wave may not overrule the selector that picks another element', () => {
  const fleet = fleetWith([{ list: { elements: [{ env: 'prod' }, { env: 'dev' }] } }]);
  expect(mistakesOf(fleet)).toEqual([expect.stringContaining('would overrule it')]);
});

test('a cluster cannot be kept in a misspelt wave', () => {
  const waves = [
    { name: 'canary', size: 1 },
    { name: 'rest', size: 'rest' },
  ] as const;
  expect(() => splitIntoWaves(['a', 'b'], waves, { keep: { a: 'canry' } })).toThrow('use one of canary, rest');
});
