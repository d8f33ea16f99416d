import { ApiObject } from 'cdk8s';
import {
  Application,
  ApplicationSet,
  AppOfApps,
  Bootstrap,
  Fleet,
  type FleetProps,
  Manifests,
  param,
  type WavegateInstallProps,
  WaveRollout,
} from '../../generator/index.js';

export const IMAGE = 'registry.example.com/web';

/** Each has an Application, a namespace and a Deployment of its name. */
export const MEMBERS = [
  { name: 'web-canary', wave: 'canary' },
  { name: 'web-staging-eu', wave: 'staging' },
  { name: 'web-staging-us', wave: 'staging' },
  { name: 'web-prod-ap', wave: 'prod' },
  { name: 'web-prod-eu-1', wave: 'prod' },
  { name: 'web-prod-eu-2', wave: 'prod' },
  { name: 'web-prod-us-1', wave: 'prod' },
  { name: 'web-prod-us-2', wave: 'prod' },
];

export interface ExampleFleetProps extends FleetProps {
  /** The tag of the image that every member runs. */
  readonly tag: string;
  /** `false` where Wavegate is installed already. */
  readonly install?: WavegateInstallProps | false;
}

/** One service in three waves. The first two are children of a parent, and the last comes from an ApplicationSet. */
export function exampleFleet({ tag, install, ...props }: ExampleFleetProps): Fleet {
  const fleet = new Fleet(props);
  const root = install === false ? new AppOfApps(fleet, 'fleet') : new Bootstrap(fleet, 'fleet', { install });
  const rollout = new WaveRollout(root, 'web', { waves: [{ name: 'canary' }, { name: 'staging' }, { name: 'prod' }] });

  for (const { name } of MEMBERS) deployment(new Manifests(fleet, name), name, `${IMAGE}:${tag}`);

  const parent = new AppOfApps(root, 'web-apps');
  for (const { name, wave } of MEMBERS.filter((member) => member.wave !== 'prod'))
    new Application(parent, name, { rollout, wave, source: fleet.manifests(name), destination: { namespace: name } });

  new ApplicationSet(root, 'web-prod', {
    rollout,
    wave: param('wave'),
    generators: [{ list: { elements: MEMBERS.filter((member) => member.wave === 'prod') } }],
    template: {
      metadata: { name: param('name') },
      source: fleet.manifests(param('name')),
      destination: { namespace: param('name') },
    },
  });
  return fleet;
}

function deployment(chart: Manifests, name: string, image: string): void {
  const labels = { app: name };
  new ApiObject(chart, 'deployment', {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name },
    spec: {
      replicas: 1,
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers: [{ name: 'web', image }] } },
    },
  });
}
