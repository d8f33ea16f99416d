import { expect, test } from 'vitest';
import { exampleFleet, MEMBERS } from '../../../examples/fleet/fleet.js';
import { multiClusterFleet } from '../../../examples/multi-cluster/fleet.js';
import { platformFleet } from '../../../examples/platform/fleet.js';
import { objectOf, objectsOf, repoURL, wavesOf } from './fleet-reader.js';

const props = { repoURL, path: 'dist' };

test("a new tag changes the example fleet's Deployments and nothing else", () => {
  const before = exampleFleet({ ...props, tag: '1' }).files();
  const changed = [...exampleFleet({ ...props, tag: '2' }).files()].filter(([path, text]) => before.get(path) !== text);
  expect(changed.map(([path]) => path)).toEqual(MEMBERS.map(({ name }) => `manifests/${name}/deployment.${name}.yaml`));
});

test('the multi-cluster example gives each service its own rollout, and splits the stores', () => {
  const fleet = multiClusterFleet(props);
  const rollouts = objectsOf(fleet).filter(({ kind }) => kind === 'WaveRollout');
  expect(rollouts.map(({ metadata }) => metadata.name)).toEqual(['shop-cart', 'shop-checkout', 'stores']);
  expect(objectOf(fleet, 'ApplicationSet', 'shop-checkout').spec).toMatchObject({
    generators: [
      { matrix: { generators: [{ list: { elements: [{ service: 'checkout', tag: '1.10' }] } }, { clusters: {} }] } },
    ],
    template: { metadata: { labels: { 'wavegate.dev/rollout': 'shop-checkout' } } },
  });
  const stores = fleet.files().get('apps/clusters/applicationset.till.yaml')!;
  expect(['first', 'early', 'rest'].map((wave) => stores.split(` wave: ${wave}\n`).length - 1)).toEqual([1, 4, 35]);
});

test('the platform example puts ingress after what it needs, and the shop after the add-ons', () => {
  const fleet = platformFleet(props);
  expect(wavesOf(fleet)).toEqual({ certificates: '1', dns: '1', ingress: '2', storefront: '1' });
  expect(objectOf(fleet, 'WaveRollout', 'shop').spec).toEqual({ dependsOn: ['infrastructure'] });
});
