import { ApiObject } from 'cdk8s';
import {
  Application,
  AppOfApps,
  AppProject,
  Bootstrap,
  type BootstrapProps,
  Fleet,
  type FleetProps,
  Manifests,
  WaveRollout,
} from '../../generator/index.js';

/** A cluster from nothing but Argo CD: Wavegate, then the add-ons in the order that they need, then a team's shop. */
export function platformFleet({ install, ...props }: FleetProps & Pick<BootstrapProps, 'install'>): Fleet {
  const fleet = new Fleet(props);
  const root = new Bootstrap(fleet, 'platform', { install });
  const server = 'https://kubernetes.default.svc';

  /** Stands for an add-on's chart, so that the example needs no registry. */
  const workload = (name: string) => {
    const manifests = new Manifests(fleet, name);
    const labels = { app: name };
    const containers = [{ name, image: `registry.example.com/${name}:1.0.0` }];
    new ApiObject(manifests, 'deployment', {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: { name },
      spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: { containers } } },
    });
    return { source: manifests.source, destination: { namespace: name } };
  };

  const addOns = new AppOfApps(root, 'add-ons');
  const inAddOns = {
    rollout: new WaveRollout(root, 'infrastructure'),
    project: new AppProject(root, 'operators', {
      sourceRepos: [fleet.repoURL],
      destinations: [{ server, namespace: '*' }],
      clusterResourceWhitelist: [{ group: '*', kind: '*' }],
    }),
  };
  const certificates = new Application(addOns, 'certificates', { ...inAddOns, ...workload('certificates') });
  const dns = new Application(addOns, 'dns', { ...inAddOns, ...workload('dns') });
  new Application(addOns, 'ingress', { ...inAddOns, ...workload('ingress') }).dependsOn(certificates, dns);

  const team = new AppOfApps(new AppOfApps(root, 'teams'), 'team-shop');
  new Application(team, 'storefront', {
    rollout: new WaveRollout(root, 'shop', { dependsOn: [inAddOns.rollout] }),
    wave: 1,
    project: new AppProject(root, 'shop-team', {
      sourceRepos: [fleet.repoURL],
      destinations: [{ server, namespace: 'storefront' }],
      clusterResourceWhitelist: [{ group: '', kind: 'Namespace' }],
    }),
    ...workload('storefront'),
  });
  return fleet;
}
