import { hash } from 'node:crypto';
import { LAST_APPLIED } from '../../api/names.js';
import { toYaml } from '../../lab/git-repo.js';
import { expect, test, type ApplicationSpec, type Story } from '../support/harness.js';
import { atRest, holdOf, refused, succeeds, twoWaves } from '../support/held-members.js';

const WAVES = [['a'], ['b']];
const INFO = { info: [{ name: 'team', value: 'shop' }] };
const IGNORED = { ignoreDifferences: [{ kind: 'Service', jsonPointers: ['/spec'] }] };
const HELD = 'Wavegate holds this change';

const patch = (t: Story, short: string, spec: object) =>
  t.kubectl(['patch', 'application', t.name(short), '--type=merge', '--patch', JSON.stringify({ spec })]);

test.for([
  ['client-side', []],
  ['server-side', ['--server-side']],
] as const)('kubectl apply, %s: removals arrive, reverts do not, and no trace is left', async ([, flags], { t }) => {
  const members = (image: string, spec: Partial<ApplicationSpec> = {}) => twoWaves(t, { image, spec });
  const apply = (image: string, spec?: Partial<ApplicationSpec>) =>
    succeeds(t.kubectlApply(members(image, spec), ...flags));
  await t.apply(t.rollout());
  await apply('web:v1', INFO);
  await atRest(t, 'web:v1');

  await t.stall('a');
  expect((await apply('web:v2', { revisionHistoryLimit: 20 })).stderr).toContain(`wavegate why ${t.name('b')}`);
  await apply('web:v3', IGNORED);
  await t.received('web:v3', ['a']);
  const held = await t.app('b');
  expect(held.spec).toEqual(members('web:v1', INFO)[0].spec);
  // Argo CD may write the status at any moment, but not during every attempt.
  await t.eventually(async () => {
    const { resourceVersion } = (await t.app('b')).metadata;
    await apply('web:v3', IGNORED);
    expect((await t.app('b')).metadata.resourceVersion).toBe(resourceVersion);
  });
  const unlabel = () => t.kubectl(['label', 'application', t.name('b'), 'wavegate.dev/rollout-']);
  await refused(unlabel(), 'cannot be removed while a change is held');

  await t.letGo('a');
  await atRest(t, 'web:v3');
  await t.expectOrder('web:v3', WAVES);
  const [sent] = members('web:v3', IGNORED);
  const { spec, metadata } = await t.app('b');
  const { [LAST_APPLIED]: applied, ...annotations } = metadata.annotations ?? {};
  expect({ spec, annotations }).toEqual({ spec: sent.spec, annotations: {} });
  expect(applied && JSON.parse(applied).spec).toEqual(flags.length > 0 ? undefined : sent.spec);
  expect(JSON.stringify(metadata)).not.toMatch(
    /f:wavegate.dev\/(held|request)|"manager":"wavegate".*f:spec|f:revisionHistoryLimit/,
  );

  await t.stall('a');
  await apply('web:v4');
  await t.received('web:v4', ['a']);
  await apply('web:v3', IGNORED);
  expect(await holdOf(t, 'b')).toBeUndefined();
  await t.letGo('a');
  await atRest(t, 'web:v3');
  expect(await t.history('b')).toEqual(['web:v1', 'web:v3']);

  // The field that came with a release belongs to the writer, so the writer can remove it.
  await apply('web:v3');
  await t.eventually(async () => expect((await t.app('b')).spec).toEqual(members('web:v3')[0].spec));
  await refused(t.kubectlApply([t.application('b', { image: 'web:v5' })], ...flags), 'Do one, then the other');
  await succeeds(unlabel());
});

test('edits by kubectl edit, patch and replace and by argocd app set all arrive', async ({ t }) => {
  await t.apply(t.rollout(), t.application('a', { wave: 1, image: 'web:v1' }));
  await atRest(t, 'web:v1', ['a']);
  await succeeds(t.wavegate(['pause', t.id]));

  const editor = `const fs = require('fs'), file = process.argv[2];
    fs.writeFileSync(file, fs.readFileSync(file, 'utf8').replace('web:v1', 'web:v2'));`;
  await t.writeFiles({ 'editor.cjs': editor });
  const env = { KUBE_EDITOR: `${process.execPath} editor.cjs` };
  expect((await succeeds(t.kubectl(['edit', 'application', t.name('a')], { env }))).stderr).toContain(HELD);
  await succeeds(patch(t, 'a', INFO));
  const set = (...flags: string[]) => t.argocd(['app', 'set', t.name('a'), ...flags]);
  await succeeds(set('--sync-option', 'Validate=false'));
  await succeeds(set('--revision-history-limit', '20'));
  await refused(set('--sync-option', 'PruneLast=true'), /spec.syncPolicy.syncOptions is held.*wavegate promote/);
  await t.eventually(async () => {
    const copy = await t.app('a');
    const input = toYaml([{ ...copy, spec: { ...copy.spec, ...IGNORED } }]);
    await succeeds(t.kubectl(['replace', '--filename=-'], { input }));
  });
  expect((await t.app('a')).spec).toEqual(t.application('a', { image: 'web:v1' }).spec);

  await succeeds(t.wavegate(['promote', t.id, '--app', t.name('a')]));
  await atRest(t, 'web:v2', ['a']);
  const spec = { ...INFO, ...IGNORED, revisionHistoryLimit: 20 };
  expect((await t.app('a')).spec).toEqual(
    t.application('a', { image: 'web:v2', syncOptions: ['Validate=false'], spec }).spec,
  );

  // A file is the whole spec, so it also takes the place of what others hold.
  await succeeds(patch(t, 'a', { revisionHistoryLimit: 30 }));
  const whole = t.application('a', { wave: 1, image: 'web:v3' });
  await succeeds(t.kubectl(['replace', '--filename=-'], { input: toYaml([whole]) }));
  expect((await t.app('a')).status?.history).toHaveLength(2);
  await succeeds(t.wavegate(['resume', t.id]));
  await atRest(t, 'web:v3', ['a']);
  const { spec: stored, metadata } = await t.app('a');
  expect([stored, metadata.annotations]).toEqual([whole.spec, undefined]);
});

test.for(['helm3', 'helm4'] as const)(
  '%s upgrades in order, and a change that it rolls back never ships',
  async (name, { t }) => {
    await t.writeFiles({
      'chart/Chart.yaml': { apiVersion: 'v2', name: 'fleet', version: '1.0.0' },
      'chart/templates/members.yaml': twoWaves(t, { image: '{{ .Values.image }}' }),
    });
    const upgrade = (image: string) =>
      succeeds(t[name](['upgrade', '--install', t.id, './chart', '--set', `image=${image}`]));
    await t.apply(t.rollout());
    await upgrade('web:v1');
    await atRest(t, 'web:v1');

    await t.stall('a');
    await upgrade('web:v2');
    await upgrade('web:v3');
    await t.received('web:v3', ['a']);
    await t.letGo('a');
    await atRest(t, 'web:v3');
    await t.expectOrder('web:v3', WAVES);

    await t.stall('a');
    await upgrade('web:v4');
    await t.received('web:v4', ['a']);
    if (name === 'helm3') {
      await refused(
        t.helm3(['upgrade', t.id, './chart', '--set', 'image=web:v4']),
        `wavegate discard ${t.id} -n argocd`,
      );
      await succeeds(t.wavegate(['discard', t.id]));
    }
    await succeeds(t[name](['rollback', t.id, '3']));
    expect(await holdOf(t, 'b')).toBeUndefined();
    await t.letGo('a');
    await atRest(t, 'web:v3');
    expect(await t.history('b')).toEqual(['web:v1', 'web:v3']);
  },
);

test("an image updater's edits survive the ApplicationSet's passes and go in order", async ({ t }) => {
  const elements = [
    { name: 'a', wave: 1 },
    { name: 'b', wave: 2 },
  ];
  const ignoreApplicationDifferences = [{ jsonPointers: ['/spec/source/directory/jsonnet/tlas'] }];
  const set = (spec = {}) =>
    t.applicationSet('set', elements, { template: { image: 'web:v1', spec }, spec: { ignoreApplicationDifferences } });
  await t.apply(t.rollout({ settle: '4s' }), set());
  await atRest(t, 'web:v1');

  await t.stall('a');
  for (const name of ['b', 'a']) await t.patchApp(name, { spec: { source: t.imageSource(name, 'web:v2') } });
  await t.received('web:v2', ['a']);
  await t.apply(set(INFO));
  await t.eventually(async () => expect((await t.app('a')).spec).toMatchObject(INFO));
  await t.letGo('a');
  await atRest(t, 'web:v2');
  await t.expectOrder('web:v2', WAVES);
  expect((await t.app('b')).spec).toEqual(t.application('b', { image: 'web:v2', spec: INFO }).spec);
});

test('a change to 300 KiB of inline values is held and delivered', async ({ t }) => {
  await t.repo.commit({
    'chart/Chart.yaml': { apiVersion: 'v2', name: 'web', version: '1.0.0' },
    'chart/templates/web.yaml': t.deployment('{{ .Release.Name }}', '{{ .Values.image }}'),
  });
  const settings = Array.from({ length: 4220 }, (_, index) => `k${index}: x${hash('sha256', `${index}`)}\n`).join('');
  expect(settings.length).toBeGreaterThan(300 * 1024 - 1024);
  const member = (name: string, wave: number, image: string) => {
    const source = { ...t.pathSource('chart'), helm: { releaseName: name, values: `image: ${image}\n${settings}` } };
    // Argo CD keeps four copies of the source, and one for each entry of history. etcd stores 1.5 MiB.
    return t.application(name, { wave, spec: { source, revisionHistoryLimit: 0 } });
  };
  const members = (image: string) => [member('b', 2, image), member('a', 1, image)];
  await t.apply(t.rollout(), ...members('web:v1'));
  await atRest(t, 'web:v1');

  await t.stall('a');
  await t.apply(...members('web:v2'));
  await t.received('web:v2', ['a']);
  expect((await holdOf(t, 'b'))?.length).toBeLessThan(2048);
  await t.letGo('a');
  await atRest(t, 'web:v2');
  await t.expectOrder('web:v2', WAVES);
  expect((await t.app('b')).spec).toEqual(member('b', 2, 'web:v2').spec);
});
