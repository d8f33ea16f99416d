import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ApiObject, Chart } from 'cdk8s';
import { Construct } from 'constructs';
import { expect, onTestFinished, test } from 'vitest';
import {
  Application,
  ApplicationSet,
  AppOfApps,
  Canary,
  Fleet,
  Manifests,
  param,
  WaveRollout,
} from '../../../generator/index.js';
import { mistakesOf, newFleet, objectOf, repoURL, source } from './fleet-reader.js';

test.each([
  ['a chart', (fleet: Fleet) => new AppOfApps(new Chart(fleet, 'platform'), 'top')],
  ['a plain construct', (fleet: Fleet) => new AppOfApps(new Construct(fleet, 'platform'), 'top')],
  ['the fleet', (fleet: Fleet) => new AppOfApps(fleet, 'top', { metadata: { finalizers: undefined } })],
])('a root made in %s has no finalizer, and its child has', (_, make) => {
  const fleet = new Fleet({ repoURL });
  new AppOfApps(make(fleet), 'team');
  expect(objectOf(fleet, 'Application', 'top').metadata.finalizers).toBeUndefined();
  expect(objectOf(fleet, 'Application', 'team').metadata.finalizers).toHaveLength(1);
});

test("a parent with an undefined revision follows the fleet's", () => {
  const fleet = new Fleet({ repoURL, targetRevision: 'stable' });
  new AppOfApps(fleet, 'top', { source: { targetRevision: undefined } });
  expect(objectOf(fleet, 'Application', 'top').spec).toMatchObject({ source: { targetRevision: 'stable' } });
});

test('parents of one name in two namespaces cannot share a folder', () => {
  const { fleet, root } = newFleet();
  for (const namespace of ['a', 'b']) new AppOfApps(root, namespace, { metadata: { name: 'team', namespace } });
  expect(mistakesOf(fleet)).toEqual([expect.stringContaining('the folder apps/team is also made by')]);
});

test("a workload in a plain Application's scope is refused", () => {
  const { fleet, root } = newFleet();
  const web = new Application(root, 'web', { source });
  new ApiObject(web, 'settings', { apiVersion: 'v1', kind: 'ConfigMap' });
  expect(mistakesOf(fleet)).toEqual([expect.stringContaining('make this in a Manifests')]);
});

test("synth does not write through a symbolic link to somebody else's file", () => {
  const folder = mkdtempSync(join(tmpdir(), 'wavegate-links-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const [outdir, mine] = [join(folder, 'dist'), join(folder, 'mine.yaml')];
  mkdirSync(outdir);
  writeFileSync(mine, 'mine');
  symlinkSync(mine, join(outdir, 'top.k8s.yaml'));
  const fleet = new Fleet({ repoURL, outdir, path: 'dist' });
  new AppOfApps(fleet, 'top');
  expect(() => fleet.synth()).toThrow('was not written by Wavegate');
  expect(readFileSync(mine, 'utf8')).toBe('mine');
});

test.each<[string, (root: AppOfApps, fleet: Fleet) => unknown]>([
  [
    "fleet.manifests('wbe') names no Manifests",
    (root, fleet) => [new Manifests(fleet, 'web'), new Application(root, 'web', { source: fleet.manifests('wbe') })],
  ],
  ['its rollout has an empty name', (root) => new Application(root, 'web', { rollout: '', wave: 1, source })],
  [
    'make the rollout outside it',
    (root) => new WaveRollout(new AppOfApps(root, 'team', { rollout: 'web', wave: 1 }), 'web'),
  ],
  [
    'the template needs something to deploy',
    (root) =>
      new ApplicationSet(root, 'web', {
        generators: [{ clusters: {} }],
        template: { metadata: { name: param('name') } },
      }),
  ],
  [
    'would deploy this, whatever the wave',
    (root) =>
      new Canary(root, 'canary', {
        application: new Application(root, 'web', { source }),
        engine: 'flagger',
        pod: { containers: [{ name: 'web', image: 'web:2' }] },
        port: 80,
        steps: [{ weight: 10, pause: '1m' }],
      }),
  ],
])('what could never be deployed in order is refused: %s', (message, make) => {
  const { fleet, root } = newFleet();
  make(root, fleet);
  expect(mistakesOf(fleet)).toEqual([expect.stringContaining(message)]);
});

test('dependsOn() of something that is no member names the construct', () => {
  const web = new Application(newFleet().root, 'web', { source });
  expect(() => web.dependsOn(undefined as never)).toThrow(/web\] dependsOn\(\) takes Applications/);
});
