import { ROLLOUT_LABEL, WAVE_LABEL } from '../../api/names.js';
import {
  commitPair,
  containing,
  drift,
  eventMessages,
  NO_TIMER,
  PAIR,
  pairApplications,
  pairSet,
  rolledOut,
} from '../support/fleets.js';
import { expect, test } from '../support/harness.js';

test('an ApplicationSet is deployed and updated wave by wave, says so, and leaves no trace', async ({ t }) => {
  const image = 'web:only-in-the-spec';
  await t.apply(t.rollout(NO_TIMER), pairSet(t, 'web:v1'));
  await rolledOut(t, 'web:v1');

  await t.stall('b');
  await t.apply(pairSet(t, image));
  await t.received(image, ['b']);
  await t.rolloutShows({
    phase: 'Progressing',
    wave: '1',
    message: containing(`${t.name('b')} in wave 1: it is Progressing`),
    conditions: expect.arrayContaining([expect.objectContaining({ type: 'Ready', status: 'False' })]),
  });
  const table = await t.kubectl(['get', 'waverollout', t.id]);
  expect(table.stdout).toMatch(/NAME +PHASE +WAVE +READY.*\n\w+ +Progressing +1 +0\/2/);
  await t.eventually(async () =>
    expect(await eventMessages(t, 'Held', 'a')).toContainEqual(containing('spec is held')),
  );

  await drift(t, 'a');
  await t.ready('web:v1', ['a']);

  const waited = t.kubectl(['wait', `waverollout/${t.id}`, '--for=condition=Ready', '--timeout=90s']);
  await t.letGo('b');
  expect(await waited).toMatchObject({ code: 0 });
  expect(await t.images()).toEqual({ a: image, b: image });
  await rolledOut(t, image);

  for (const sent of pairApplications(t)) {
    const short = sent.metadata.name.slice(-1);
    const { metadata, spec } = await t.app(short);
    expect(spec).toEqual(t.application(short, { image }).spec);
    expect(metadata.labels).toEqual(sent.metadata.labels);
    expect(metadata.annotations).toBeUndefined();
  }
  await t.eventually(async () => {
    expect(await eventMessages(t, 'Released', 'a')).toContainEqual(containing('turn of wave 2'));
    expect(await eventMessages(t, 'Started')).toHaveLength(2);
    expect(await eventMessages(t, 'WavePassed')).toContain('Wave 1 has passed');
    expect(await eventMessages(t, 'Finished')).toHaveLength(2);
  });
  const logs = await t.logs();
  expect(logs).toContain(t.name('a'));
  expect(logs).not.toContain('only-in-the-spec');

  const since = Date.now();
  const empty = await t.repo.commit();
  await t.refresh('a', 'b');
  expect((await t.app('a')).status?.sync?.revision).toBe(empty);
  await t.expectStays({ a: image, b: image });
  expect(await t.countWrites({ since })).not.toHaveProperty('wavegate');
});

test('a commit that the last wave sees first waits, and a bad one is stopped and reverted', async ({ t }) => {
  await commitPair(t, 'web:v1');
  await t.apply(t.rollout(NO_TIMER), pairSet(t));
  await rolledOut(t, 'web:v1');

  await commitPair(t, 'web:v2');
  await t.refresh('a');
  await rolledOut(t, 'web:v2');

  await commitPair(t, 'web:bad');
  await t.refresh('a');
  await t.rolloutShows({ phase: 'Halted', wave: '1', message: containing(t.name('b')) });
  await commitPair(t, 'web:v2');
  await t.refresh('b');
  await t.ready('web:v2', ['b']);
  await t.complete();
  expect(await t.history('a')).toEqual(['web:v1', 'web:v2']);
});

test('a failed wave holds later ones quietly and no other rollout, and admits a revert and a fix', async ({ t }) => {
  const other = (image: string) => t.application('other', { image, wave: 0, rollout: 'second' });
  await t.apply(t.rollout(NO_TIMER), pairSet(t, 'web:v1'), t.rollout({}, { name: 'second' }), other('web:v1'));
  await rolledOut(t, 'web:v1');

  await t.apply(pairSet(t, 'web:bad'));
  await t.rolloutShows({ phase: 'Halted', wave: '1' });
  await t.apply(other('web:v2'));
  await t.ready('web:v2', ['other']);
  const since = Date.now();
  await t.expectStays({ a: 'web:v1', b: 'web:bad' });
  expect(await t.countWrites({ since, name: t.name('a') })).toEqual({});

  await t.apply(pairSet(t, 'web:v1'));
  await t.ready('web:v1', ['b']);
  await t.complete();
  expect((await t.app('a')).metadata.annotations).toBeUndefined();

  await t.apply(pairSet(t, 'web:bad-again'));
  await t.rolloutShows({ phase: 'Halted' });
  await t.apply(pairSet(t, 'web:v2'));
  await rolledOut(t, 'web:v2');
  expect(await t.history('a')).toEqual(['web:v1', 'web:v2']);
});

test('a second change in mid-rollout starts from the first wave, and deleted members are let go', async ({ t }) => {
  const members = [...PAIR, { name: 'c', wave: 3 }];
  const set = (image: string, elements = members) => t.applicationSet('set', elements, { template: { image } });
  await t.apply(t.rollout(NO_TIMER), set('web:v1'));
  await rolledOut(t, 'web:v1', [['b'], ['a'], ['c']]);

  await t.stall('a');
  await t.apply(set('web:v2'));
  await t.received('web:v2', ['a']);
  await t.apply(set('web:v3'));
  await t.ready('web:v3', ['b']);
  await t.letGo('a');
  await rolledOut(t, 'web:v3', [['b'], ['a'], ['c']]);
  expect(await t.history('c')).toEqual(['web:v1', 'web:v3']);

  await t.stall('b');
  await t.apply(set('web:v4'));
  await t.received('web:v4', ['b']);
  await t.held('a');
  await t.apply(set('web:v4', members.slice(2)));
  await t.ready('web:v4', ['c']);
  await t.rolloutShows({ phase: 'Complete', ready: '1/1' });
  expect(await t.history('a')).not.toContain('web:v4');
});

test('direct writes that arrive last wave first wait for settle, and waves may be named or selected', async ({ t }) => {
  const waves = [{ name: 'canary' }, { name: 'prod', selector: { matchLabels: { env: 'prod' } } }];
  const canary = (image: string) => t.application('b', { image, wave: 'canary' });
  const prod = (image: string) => t.application('a', { image, rollout: true, labels: { env: 'prod' } });
  await t.apply(t.rollout({ waves, settle: '0s' }), canary('web:v1'), prod('web:v1'));
  await rolledOut(t, 'web:v1');

  await t.apply(t.rollout({ waves, settle: '1h' }));
  await t.rolloutShows({ observedGeneration: 2 });
  expect((await t.kubectlApply([prod('web:v2')])).stderr).toContain(`wavegate why ${t.name('a')}`);
  await t.rolloutShows({ reason: 'Settling', message: containing('waiting for 1h') });
  await t.kubectlApply([canary('web:v2')]);
  await t.ready('web:v2', ['b']);
  await t.expectStays({ a: 'web:v1' }, 1000);
  await t.apply(t.rollout({ waves, settle: '1s' }));
  await rolledOut(t, 'web:v2');
});

test('a missing rollout, an unknown wave and an empty wave each hold a member, and say so', async ({ t }) => {
  const member = (wave: string) => t.application('a', { image: 'web:v1', wave });
  const rollout = (allowEmpty?: boolean) =>
    t.rollout({ settle: '0s', waves: [{ name: 'canary', allowEmpty }, { name: 'prod' }] });
  await t.apply(member('prd'));
  await t.eventually(async () =>
    expect(await eventMessages(t, 'Held', 'a')).toContainEqual(containing(`no WaveRollout ${t.id}`)),
  );

  await t.apply(rollout());
  await t.rolloutShows({ unplaced: { blockers: [{ name: t.name('a'), message: containing('"prd"') }] } });
  await t.patchApp('a', { metadata: { labels: { [ROLLOUT_LABEL]: t.id, [WAVE_LABEL]: 'prod' } } });
  await t.rolloutShows({ reason: 'EmptyWave', wave: 'canary', waves: [{ members: 0 }, { held: 1 }] });
  expect(await t.journal()).toEqual([]);

  await t.apply(rollout(true));
  await t.ready('web:v1', ['a']);
  await t.complete();
});

test('order holds across two ApplicationSets, a child and a plain Application, over gaps in wave numbers', async ({
  t,
}) => {
  const waves = [['d'], ['c'], ['b'], ['a']];
  async function write(image: string) {
    await t.commitChildren('root', [t.application('d', { image, wave: 2 })]);
    await t.apply(
      t.application('a', { image, wave: 100 }),
      t.applicationSet('one', [{ name: 'b', wave: 30, image }]),
      t.applicationSet('two', [{ name: 'c', wave: 10, image }]),
    );
  }
  await write('web:v1');
  await t.apply(t.parent('root'));
  await t.eventually(() => Promise.all(waves.flat().map(t.app)));
  await t.apply(t.rollout());
  await rolledOut(t, 'web:v1', waves);

  // The parent has not noticed its commit, so the first wave holds nothing yet.
  await write('web:v2');
  await rolledOut(t, 'web:v2', waves);
  await t.synced('root');
});

test('maxUpdate as a percentage rounds down, and a wave that is never seen Progressing passes', async ({ t }) => {
  const names = ['a', 'b', 'c'];
  const members = [{ name: 'first', wave: 1 }, ...names.map((name) => ({ name, wave: 2 }))];
  const settings = (value: string) => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: 'first' },
    data: { value },
  });
  await t.repo.commit({ 'apps/first/settings.yaml': settings('one') });
  await t.commitImages({ a: 'web:v1', b: 'web:v1', c: 'web:v1' });
  for (const name of names) await t.stall(name);
  await t.apply(t.rollout({ ...NO_TIMER, defaults: { maxUpdate: '90%' } }), t.applicationSet('set', members));

  await t.eventually(async () => expect(await t.journal()).toHaveLength(2));
  await t.consistently(async () => expect(await t.journal()).toHaveLength(2), 1500);
  expect(await t.api.get('ConfigMap', 'first', t.namespace)).toMatchObject({ data: { value: 'one' } });
  for (const name of names) await t.letGo(name);
  await t.ready('web:v1', names);
  expect(await t.maxInFlight('web:v1')).toBe(2);
});

test('a member that lacks a resource, cannot be rendered or stays OutOfSync blocks and is named', async ({ t }) => {
  await commitPair(t, 'web:v1');
  await t.repo.commit({ 'apps/b/extra.yaml': t.deployment('extra', 'web:v1') });
  const unpruned = { template: { spec: { syncPolicy: { automated: {} } } } };
  await t.apply(t.rollout(NO_TIMER), pairSet(t, undefined, unpruned));
  await rolledOut(t, 'web:v1');

  await t.api.delete('Deployment', 'b', t.namespace);
  await t.rolloutShows({ ready: '1/2', message: containing(`${t.name('b')} in wave 1: it is OutOfSync`) });

  await t.repo.commit({ 'apps/b/extra.yaml': 'apiVersion: v1\nkind: Secret\nmetadata: [' });
  await commitPair(t, 'web:v2');
  await t.refresh('a');
  await t.rolloutShows({ message: containing(`${t.name('b')} in wave 1: Argo CD reports a ComparisonError`) });
  expect((await t.app('b')).status?.sync?.status).toBe('Unknown');

  await t.repo.commit({ 'apps/b/extra.yaml': null });
  await t.refresh('b');
  await t.ready('web:v2', ['b']);
  await t.rolloutShows({ message: containing(`${t.name('b')} in wave 1: it is OutOfSync`) });
  await t.expectStays({ a: 'web:v1' });

  await t.api.delete('Deployment', 'extra', t.namespace);
  await rolledOut(t, 'web:v2');
});
