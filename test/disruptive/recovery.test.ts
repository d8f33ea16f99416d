import { readFile } from 'node:fs/promises';
import { onTestFinished } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { HOLD_ANNOTATION, SHARD_LABEL } from '../../api/names.js';
import { parseManifests } from '../../lab/api.js';
import { toYaml } from '../../lab/git-repo.js';
import { run } from '../../lab/run.js';
import { expect, test, type Manifest, type Story } from '../support/harness.js';
import { metric, PAIR, startPair, takeOver } from './replicas.js';

const MEMBERS = [
  { name: 'a', wave: 0 },
  { name: 'b', wave: 1 },
  { name: 'c', wave: 2 },
];
const ALL = ['a', 'b', 'c'];
const IN_ORDER = [['a'], ['b'], ['c']];

async function succeed(result: ReturnType<Story['kubectl']>): Promise<string> {
  const { code, stdout, stderr } = await result;
  expect({ code, stderr: code ? stderr : '' }).toEqual({ code: 0, stderr: '' });
  return stdout;
}

test('a rolling restart in mid-rollout keeps the order, loses nothing and fails no write', async ({ t }) => {
  await takeOver(t);
  const args = ['--shutdown-delay=1s'];
  await startPair(t, args);
  const fleet = (image: string) => MEMBERS.map(({ name, wave }) => t.application(name, { wave, image }));
  await t.apply(t.rollout(), ...fleet('web:v1'));
  await t.ready('web:v1', ALL);

  await t.stall('b');
  await t.apply(...fleet('web:v2'));
  await t.received('web:v2', ['b']);
  const restarted = new AbortController();
  async function keepWriting() {
    for (let count = 0; !restarted.signal.aborted; count++)
      await t.apply(t.application('busy', { wave: 0, rollout: 'missing', image: `web:${count}` }));
  }
  async function restart() {
    for (const name of PAIR) await t.control.restart(name, { args });
  }
  await Promise.all([keepWriting(), restart().finally(() => restarted.abort())]);
  await t.held('busy');
  await t.expectStays({ c: 'web:v1' }, 1000);
  await t.letGo('b');
  await t.ready('web:v2', ALL);
  await t.expectOrder('web:v2', IN_ORDER);
});

test('the documented break-glass step lets one member through while no replica runs', async ({ t }) => {
  const fleet = (image: string) => MEMBERS.slice(1).map(({ name, wave }) => t.application(name, { wave, image }));
  await t.apply(t.rollout(), ...fleet('web:v1'));
  await t.ready('web:v1', ['b', 'c']);
  await takeOver(t);

  const manual = await readFile('docs/operations.md', 'utf8');
  const [, steps = ''] = /```sh\n(kubectl patch mutatingwebhookconfiguration[^`]*)```/.exec(manual) ?? [];
  const script = `kubectl() { "$KUBECTL" "$@"; }; ${steps.replace('NAME', t.name('c'))}`;
  const env = { KUBECONFIG: t.lab.kubeconfig, KUBECTL: await t.control.program('kubectl'), KUBECACHEDIR: t.dir };
  await succeed(run('bash', ['-ec', script], { env }));

  const [other, rescued] = fleet('web:v2');
  await t.eventually(() => t.apply(rescued!));
  await expect(t.apply(other!)).rejects.toThrow('failed calling webhook');
  await t.ready('web:v2', ['c']);
  expect(await t.images()).toMatchObject({ b: 'web:v1' });
});

test('a restore with holds present and the rollout paused ships nothing', async ({ t }) => {
  const set = (image: string) => t.applicationSet('set', MEMBERS.slice(0, 2), { template: { image } });
  const plain = (image: string) => t.application('c', { wave: 2, image });
  await t.apply(t.rollout(), set('web:v1'), plain('web:v1'));
  await t.ready('web:v1', ALL);
  await succeed(t.wavegate(['pause', t.id]));
  await t.apply(set('web:v2'));
  await succeed(t.kubectlApply([plain('web:v2')]));
  await t.held(...ALL);

  for (const name of ['argocd-cmd-params-cm', 'argocd-ssh-known-hosts-cm', 'argocd-tls-certs-cm']) {
    // The export insists on these, which the lab has no other use for.
    await t.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace: 'argocd' } });
  }
  const exported = parseAllDocuments(await succeed(t.argocd(['admin', 'export', '-n', 'argocd'])));
  const backup = exported
    .map((each) => each.toJS() as Manifest | null)
    .filter((each) => each?.metadata.name.startsWith(t.id));
  expect(JSON.stringify(backup)).toContain(HOLD_ANNOTATION);
  const rollouts = await succeed(t.kubectl(['get', 'waverollout', t.id, '-o', 'yaml']));

  // The cluster that ran Argo CD is lost, and the workloads are not.
  await succeed(t.kubectl(['delete', 'applicationset', t.name('set'), '--cascade=orphan']));
  for (const name of ALL) await t.patchApp(name, { metadata: { finalizers: null } });
  await succeed(t.kubectl(['delete', 'waverollout', t.id]));
  await succeed(t.kubectl(['delete', 'application', ...ALL.map((name) => t.name(name))]));

  await succeed(t.kubectl(['create', '--filename=-'], { input: rollouts }));
  const members = backup.filter((each) => each?.kind === 'Application');
  const input = toYaml([...members, ...backup.filter((each) => each?.kind === 'ApplicationSet')] as Manifest[]);
  await succeed(t.argocd(['admin', 'import', '-n', 'argocd', '-'], { input }));
  await t.held('a', 'b');
  await t.rolloutShows({ phase: 'Paused' });
  await t.expectStays({ a: 'web:v1', b: 'web:v1', c: 'web:v1' });
  expect((await t.events('c')).map(({ reason }) => reason)).toContain('RecordDropped');

  await succeed(t.wavegate(['resume', t.id]));
  await t.ready('web:v2', ['a', 'b']);
  await t.complete();
  await t.expectOrder('web:v2', [['a'], ['b']]);
  expect(await t.images()).toMatchObject({ c: 'web:v1' });
});

test('shards run their own rollouts at once, and one that is split is not run in halves', async ({ t }) => {
  onTestFinished(() => t.control.stop('wavegate-1'));
  const install = await succeed(t.wavegate(['manifests', `--url=${t.lab.webhookUrl}`, '--shard=east']));
  await t.apply(...parseManifests(install));
  await t.control.start('wavegate-1', { args: ['--shard=east'] });
  const east = { [SHARD_LABEL]: 'east' };
  const rollout = t.rollout({}, { name: 'east' });
  const fleet = (image: string, labelsOfC = east) =>
    MEMBERS.map(({ name, wave }) =>
      t.application(name, { wave, image, rollout: 'east', labels: name === 'c' ? labelsOfC : east }),
    );
  await t.apply({ ...rollout, metadata: { ...rollout.metadata, labels: east } }, ...fleet('web:v1'));
  await t.apply(t.rollout(), t.application('home', { wave: 0, image: 'web:v1' }));
  await t.ready('web:v1', [...ALL, 'home']);
  await t.expectOrder('web:v1', IN_ORDER);

  const known = (replica: string, name: string) =>
    metric(t, replica, `wavegate_rollout_phase{rollout_namespace="argocd",rollout="${name}"`);
  expect(await Promise.all(PAIR.map((replica) => metric(t, replica, 'wavegate_leader')))).toEqual([1, 1]);
  expect(await Promise.all(PAIR.map((replica) => known(replica, t.name('east'))))).toEqual([0, 1]);
  expect(await Promise.all(PAIR.map((replica) => known(replica, t.id)))).toEqual([1, 0]);

  await t.apply(...fleet('web:v2', {} as typeof east).toReversed());
  await t.rolloutShows({ reason: 'SplitAcrossShards' }, 'east');
  await t.expectStays({ a: 'web:v1', b: 'web:v1', c: 'web:v1' });
  await t.apply(...fleet('web:v2'));
  await t.ready('web:v2', ALL);
  await t.expectOrder('web:v2', IN_ORDER);
});
