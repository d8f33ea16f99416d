import {
  ApplicationSet,
  AppOfApps,
  clusterLabel,
  Fleet,
  type FleetProps,
  param,
  ServiceMatrix,
  splitIntoWaves,
  WaveRollout,
} from '../../generator/index.js';

/** Two ways to roll out over many clusters, for an Argo CD in which Wavegate is installed already. */
export function multiClusterFleet(props: FleetProps): Fleet {
  const fleet = new Fleet(props);
  const root = new AppOfApps(fleet, 'clusters');

  // Each regional cluster names its wave in a label on its Secret, so adding a cluster needs no commit.
  new ServiceMatrix(root, 'shop', {
    services: [
      { service: 'cart', tag: '2.4.1' },
      { service: 'checkout', tag: '1.10' },
    ],
    clusters: { clusters: { selector: { matchLabels: { 'cluster/kind': 'region' } } } },
    rollout: {
      waves: [
        { name: 'canary', soak: '10m' },
        { name: 'prod', maxUpdate: '25%' },
      ],
    },
    wave: clusterLabel('cluster/rolloutWave'),
    template: {
      metadata: { name: `${param('service')}-${param('nameNormalized')}` },
      source: {
        ...fleet.source(`charts/${param('service')}`),
        helm: { valuesObject: { image: { tag: param('tag') }, cluster: param('name') } },
      },
      destination: { server: param('server'), namespace: param('service') },
    },
  });

  // The clusters in the stores are all alike, so only the size of each wave matters.
  const stores = Array.from({ length: 40 }, (_, i) => `store-${i + 1}`);
  const shares = [
    { name: 'first', size: 1 },
    { name: 'early', size: '10%' },
    { name: 'rest', size: 'rest' },
  ] as const;
  new ApplicationSet(root, 'till', {
    rollout: new WaveRollout(root, 'stores', { waves: shares.map(({ name }) => ({ name })) }),
    wave: param('wave'),
    generators: [{ list: { elements: splitIntoWaves(stores, shares) } }],
    template: {
      metadata: { name: `till-${param('name')}` },
      source: { ...fleet.source('kustomize/till'), kustomize: { images: ['registry.example.com/till:7.2.0'] } },
      destination: { name: param('name'), namespace: 'till' },
    },
  });
  return fleet;
}
