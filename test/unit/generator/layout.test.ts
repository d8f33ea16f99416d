import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ApiObject } from 'cdk8s';
import { expect, onTestFinished, test } from 'vitest';
import {
  Application,
  AppOfApps,
  Bootstrap,
  Fleet,
  Manifests,
  WavegateInstall,
  WaveRollout,
} from '../../../generator/index.js';
import { mistakesOf, newFleet, objectOf, objectsOf, repoURL, source } from './fleet-reader.js';

function scratch(): string {
  const folder = mkdtempSync(join(tmpdir(), 'wavegate-layout-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}
const filesIn = (folder: string) =>
  readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((path) => path.includes('.'))
    .toSorted();

function synth(outdir: string, teams: Record<string, string[]>): void {
  const { fleet, root } = newFleet({ outdir });
  for (const [team, names] of Object.entries(teams)) {
    const parent = new AppOfApps(root, team);
    for (const name of names) new Application(parent, name, { source });
  }
  fleet.synth();
}

test("each parent's path is the folder of its children, wherever the output is in the repository", () => {
  const top = scratch();
  mkdirSync(join(top, '.git'));
  const { fleet, root } = newFleet({ outdir: join(top, 'clusters', 'eu'), path: undefined });
  new Application(new AppOfApps(new AppOfApps(root, 'outer'), 'inner'), 'web', { source });
  fleet.synth();
  const children = ['root', 'outer', 'inner'].map((name) => {
    const { source: own } = objectOf(fleet, 'Application', name).spec as { source: { path: string } };
    return filesIn(join(top, own.path));
  });
  expect(children).toEqual([['application.outer.yaml'], ['application.inner.yaml'], ['application.web.yaml']]);
});

test('deleting a root by accident deletes nothing else, but removing a parent from the code does', () => {
  const { fleet, root } = newFleet();
  new AppOfApps(root, 'team');
  expect(objectOf(fleet, 'Application', 'root').metadata.finalizers).toBeUndefined();
  expect(objectOf(fleet, 'Application', 'team').metadata.finalizers).toHaveLength(1);
});

test("removing a child removes its file, also with CRLF and a BOM, and never anybody else's", () => {
  const outdir = scratch();
  synth(outdir, { shop: ['cart', 'till'], bank: ['vault'], lab: ['toy'] });
  const till = join(outdir, 'apps/shop/application.till.yaml');
  writeFileSync(till, `\ufeff${readFileSync(till, 'utf8').replaceAll('\n', '\r\n')}`);
  writeFileSync(join(outdir, 'apps/shop/mine.yaml'), 'kind: Mine\n');
  synth(outdir, { shop: ['cart'], lab: [] });
  expect(filesIn(outdir)).toEqual([
    'apps/lab/.gitkeep',
    'apps/root/application.lab.yaml',
    'apps/root/application.shop.yaml',
    'apps/shop/application.cart.yaml',
    'apps/shop/mine.yaml',
    'root.k8s.yaml',
  ]);
});

test('a mistake, or a file in the way, changes nothing on disk', () => {
  const outdir = scratch();
  synth(outdir, { shop: ['cart'] });
  writeFileSync(join(outdir, 'apps/shop/application.till.yaml'), 'kind: Mine\n');
  const before = filesIn(outdir);
  expect(() => synth(outdir, { a: ['twin'], b: ['twin'] })).toThrow(
    '[root/root/b/twin] the Application.argoproj.io "twin" in argocd is also made by root/root/a/twin: give each its own name',
  );
  expect(() => synth(outdir, { shop: ['till'] })).toThrow('application.till.yaml was not written by Wavegate');
  expect(filesIn(outdir)).toEqual(before);
});

test('objects of one name in two namespaces each get a file', () => {
  const { fleet } = newFleet();
  const manifests = new Manifests(fleet, 'web');
  for (const namespace of ['a', 'b'])
    new ApiObject(manifests, namespace, { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'web', namespace } });
  expect([...fleet.files().keys()].filter((path) => path.startsWith('manifests/web/'))).toHaveLength(2);
  expect(manifests.source).toEqual({ repoURL, path: 'dist/manifests/web', targetRevision: 'HEAD' });
});

test('a bootstrap applies the CRD before rollouts, and the webhook before members', () => {
  const fleet = new Fleet({ repoURL, path: '.' });
  const root = new Bootstrap(fleet, 'root');
  const member = new Application(root, 'web', { rollout: new WaveRollout(root, 'web'), wave: 1, source });
  const syncWave = (kind: string) =>
    Number(
      objectsOf(fleet).find((object) => object.kind === kind)!.metadata.annotations?.['argocd.argoproj.io/sync-wave'],
    );
  expect(syncWave('CustomResourceDefinition')).toBeLessThan(syncWave('WaveRollout'));
  expect(Math.max(syncWave('Deployment'), syncWave('MutatingWebhookConfiguration'))).toBeLessThan(0);

  member.metadata.addAnnotation('argocd.argoproj.io/sync-wave', '-1');
  expect(mistakesOf(fleet)).toEqual([
    expect.stringContaining('[root/root/web] it would create members before the webhook is ready'),
  ]);
});

test.each(['parent', 'manifests'])('an Application that deploys Wavegate from its %s cannot be a member', (how) => {
  const { fleet, root } = newFleet();
  const props = { rollout: new WaveRollout(root, 'all'), wave: 1 };
  const holder = how === 'parent' ? new AppOfApps(root, 'own', props) : new Manifests(fleet, 'own');
  if (holder instanceof Manifests) new Application(root, 'own', { ...props, source: holder.source });
  new WavegateInstall(holder, 'install');
  expect(mistakesOf(fleet)).toEqual([
    '[root/root/own] it deploys Wavegate, so it cannot be a member: remove rollout and wave',
  ]);
});
