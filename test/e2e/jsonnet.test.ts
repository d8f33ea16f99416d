import { cp, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parse } from 'yaml';
import {
  Application,
  ApplicationSet,
  AppOfApps,
  AppProject,
  Fleet,
  param,
  WaveRollout,
} from '../../generator/index.js';
import { expect, test } from '../support/harness.js';
import { evaluateJsonnet } from '../support/jsonnet.js';

const EXAMPLE = new URL('../../examples/jsonnet', import.meta.url);

const repoURL = 'https://git.example.com/platform.git';

const call = (name: string, ...args: unknown[]) => `wavegate.${name}(${args.map((arg) => JSON.stringify(arg)).join()})`;

/** Helm values that hold a null are written as text, which each side lays out in its own way. */
const withValuesRead = (manifests: unknown): unknown =>
  JSON.parse(JSON.stringify(manifests), (key, value) => (key === 'values' ? parse(value) : value));

test('gives the same objects as the constructs for the same fleet', async ({ t }) => {
  const source = { repoURL, path: 'web', helm: { valuesObject: { tag: '1.10', debug: 'on', probe: null } } };
  const applications = [
    { source: { ...source, helm: { valuesObject: { replicas: 2 } } } },
    { source, destination: { namespace: 'web' } },
    { sources: [source], project: 'shop', destination: { name: 'prod', namespace: 'web' } },
    { source, destination: { server: 'https://prod' }, syncPolicy: { automated: false, retry: { limit: 2 } } },
    {
      source,
      destination: { namespace: 'web' },
      syncPolicy: { automated: {}, syncOptions: ['CreateNamespace=false'] },
    },
    { source, destination: { namespace: 'web' }, syncPolicy: { syncOptions: ['ServerSideApply=true'] } },
  ] satisfies ConstructorParameters<typeof Application>[2][];
  const project = { sourceRepos: [repoURL], destinations: [{ name: '*', namespace: 'web' }] };
  const rollout = { defaults: { maxUpdate: '25%' }, onFailure: 'Rollback' } as const;
  const generators = [{ list: { elements: [{ region: 'eu', wave: '1' }] } }];
  const spec = { source, destination: { namespace: 'web' } };

  const fleet = new Fleet({ repoURL, path: 'dist' });
  const root = new AppOfApps(fleet, 'root');
  const pairs: [{ toJson(): unknown }, string][] = [
    [new AppProject(root, 'shop', project), call('appProject', 'shop', project)],
    [new WaveRollout(root, 'web', rollout), call('waveRollout', 'web', rollout)],
    [new Application(root, 'free', { source }), call('application', 'free', { source })],
  ];
  for (const [wave, props] of applications.entries()) {
    const construct = new Application(root, `web-${wave}`, { ...props, rollout: 'web', wave });
    pairs.push([construct, `${call('application', `web-${wave}`, props)} + ${call('inWave', 'web', wave)}`]);
  }
  for (const [name, syntax, region, wave] of [
    ['go', {}, '{{ .region }}', '{{ .wave }}'],
    ['plain', { goTemplate: false }, '{{region}}', '{{wave}}'],
  ] as const) {
    const template = { metadata: { name: `${name}-${param('region')}` }, ...spec };
    const construct = new ApplicationSet(root, name, {
      ...syntax,
      generators,
      template,
      rollout: 'web',
      wave: param('wave'),
    });
    const written = { ...syntax, generators, template: { metadata: { name: `${name}-${region}` }, spec } };
    pairs.push([construct, `${call('applicationSet', name, written)} + ${call('inWave', 'web', wave)}`]);
  }
  const bootstrap = call('bootstrap', 'root', true, repoURL, 'HEAD', 'dist/apps/root', {}, []);
  const [evaluatedRoot, ...children] = await evaluateJsonnet(
    t,
    `[${[bootstrap, ...pairs.map(([, code]) => code)].join()}]`,
  );
  expect(withValuesRead(children)).toEqual(withValuesRead(pairs.map(([construct]) => construct.toJson())));
  // The roots differ only in how they read their children.
  delete evaluatedRoot.spec.source.directory;
  expect(evaluatedRoot).toEqual(root.toJson());
});

test('reads hand-written YAML, merges layers of config, and takes another namespace', async ({ t }) => {
  const application = (name: string, labels: string) =>
    `{kind: Application, metadata: {name: ${name}, labels: ${labels}}, spec: {}}`;
  const yaml = `\uFEFF# Two\r\n---\r\nkind: List\r\nitems:\r\n- ${application('a', "{v: '1.10'}")}\r\n---\r\n---\r\nkind: List\r\nitems: [${application('b', '~')}]\r\n---\r\n`;
  const layers = [{ a: { b: 1, c: 2 }, list: [1], gone: 1 }, { a: { c: 3 }, list: [2] }, { gone: null }];
  const code = `{
    labels: [(each + wavegate.inWave('web')).metadata.labels for each in ${call('fromYaml', yaml)}],
    config: ${call('config', layers)},
    namespace: (wavegate { namespace:: 'gitops' }).waveRollout('web').metadata.namespace,
  }`;
  expect(await evaluateJsonnet(t, code)).toEqual({
    labels: [{ v: '1.10', 'wavegate.dev/rollout': 'web' }, { 'wavegate.dev/rollout': 'web' }],
    config: { a: { b: 1, c: 3 }, list: [2] },
    namespace: 'gitops',
  });
});

test('refuses mistakes, naming the cure', async ({ t }) => {
  const rollingSync = { strategy: { type: 'RollingSync' }, template: { metadata: {}, spec: {} } };
  const mistakes = {
    'cannot be in a wave': "wavegate.waveRollout('web') + wavegate.inWave('web')",
    'run wavegate migrate': `${call('applicationSet', 'web', rollingSync)} + wavegate.inWave('web')`,
    'root must be true or false': call('bootstrap', 'root', 'false', repoURL, 'HEAD', '.', {}, []),
    'must be an object': call('config', [{}, '{}']),
  };
  for (const [message, code] of Object.entries(mistakes))
    await expect(evaluateJsonnet(t, code)).rejects.toThrow(message);
});

test('Argo CD evaluates the Jsonnet example by itself, and brings it up wave by wave', async ({ t }) => {
  const folder = join(t.repo.dir, 'bootstrap');
  await cp(EXAMPLE, folder, { recursive: true, dereference: true });
  const legacy = await readFile(join(folder, 'legacy.yaml'), 'utf8');
  await t.repo.commit({
    'bootstrap/legacy.yaml': legacy.replaceAll('web-legacy', t.name('legacy')),
    'bootstrap/workloads/web/web.yaml': t.deployment('web', 'web:1'),
  });

  const config = { name: t.id, owner: '$ARGOCD_APP_NAME pays $5', regions: ['eu'] };
  const args = `${JSON.stringify(t.repo.url)}, pathPrefix='bootstrap', dynamicConfig=${JSON.stringify(config)}`;
  await t.apply(await evaluateJsonnet(t, `(import '../bootstrap/main.jsonnet')(${args})`));
  await t.synced('canary', 'eu', 'legacy', 'root');

  const [canary, ...prod] = await Promise.all(
    ['canary', 'eu', 'legacy'].map(async (name) => (await t.control.journal(t.name(name)))[0]),
  );
  for (const each of prod) expect(each?.receivedAt).toBeGreaterThan(canary?.readyAt ?? Infinity);
  expect((await t.getRollout()).spec.defaults).toEqual({ deadline: '10m', maxUpdate: '50%' });
  expect((await t.app('canary')).spec.info).toEqual([{ name: 'Owner', value: config.owner }]);
  expect((await t.app('legacy')).metadata.labels).toMatchObject({ release: '1.10', 'wavegate.dev/wave': 'prod' });
});
