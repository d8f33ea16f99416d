import { onTestFinished } from 'vitest';
import { parseManifests } from '../../lab/api.js';
import { expect, test } from '../support/harness.js';
import { deliveryOf, KINDS, startFleet } from '../support/steered-fleet.js';

const SOAK_MS = 6000;

test('a restart neither shortens a soak nor ends a pause in mid-wave', async ({ t }) => {
  onTestFinished(() => t.control.start('wavegate'));
  const soaks = KINDS.map(async (kind, index) => {
    const [canary, prod] = [`canary${index}`, `prod${index}`];
    const waves = { canary: [canary], prod: [prod] };
    const policy = { waves: { canary: { soak: '1h' } } };
    const fleet = await startFleet(t, kind, { name: `soak${index}`, waves, policy });
    await fleet.send('web:v2');
    await fleet.soaking('web:v2');
    return { fleet, canary, prod };
  });
  const pauses = KINDS.map(async (kind, index) => {
    const members = [`x${index}`, `y${index}`];
    const policy = { defaults: { maxUpdate: 1 } };
    const fleet = await startFleet(t, kind, { name: `pause${index}`, waves: { prod: members }, policy });
    await Promise.all(members.map(t.stall));
    await fleet.send('web:v2');
    const images = await t.eventually(async () => {
      const present = Object.entries(await t.images()).filter(([name]) => members.includes(name));
      expect(present.map(([, image]) => image).sort()).toEqual(['web:v1', 'web:v2']);
      return Object.fromEntries(present);
    });
    await fleet.steer('pause');
    return { fleet, images };
  });
  const [[unbroken, broken], paused] = await Promise.all([Promise.all(soaks), Promise.all(pauses)]);
  if (!unbroken || !broken) throw new Error('there are two kinds of change');
  const { waves: [{ readySince } = {}] = [] } = await unbroken.fleet.status();

  await t.control.stop('wavegate', 'SIGKILL');
  await Promise.all(paused.flatMap(({ fleet }) => fleet.members.map(t.letGo)));
  // Nobody is watching this break, and it must count all the same.
  await t.degrade(broken.canary);
  await t.eventually(async () => expect((await t.app(broken.canary)).status?.health?.status).toBe('Degraded'));
  await t.expectStays({ [unbroken.prod]: 'web:v1', [broken.prod]: 'web:v1' }, 1000);
  const recoveredAt = await t.now();
  await t.recover(broken.canary);
  await t.synced(broken.canary);
  await t.control.start('wavegate');

  await Promise.all([
    ...paused.map(async ({ fleet, images }) => {
      await fleet.until({ phase: 'Paused', waves: [{ ready: 1, held: 1 }] });
      await t.expectStays(images);
      await fleet.steer('resume');
      await fleet.finished('web:v2');
    }),
    ...[unbroken, broken].map(async (soak) => {
      const { fleet, canary, prod } = soak;
      await fleet.setPolicy({ waves: { canary: { soak: '2h' } } });
      if (soak === unbroken) await fleet.until({ reason: 'Soaking', waves: [{ readySince }, {}] });
      await fleet.setPolicy({ waves: { canary: { soak: `${SOAK_MS / 1000}s` } } });
      await fleet.finished('web:v2');
      const since = soak === broken ? recoveredAt : (await deliveryOf(t, canary, 'web:v2')).receivedAt;
      expect((await deliveryOf(t, prod, 'web:v2')).receivedAt).toBeGreaterThanOrEqual(since + SOAK_MS);
    }),
  ]);
});

test('deletionOrder: Reverse holds nothing back once the namespace is being deleted', async ({ t }) => {
  const namespace = await t.teamNamespace();
  const manifests = async (...flags: string[]) => {
    const { stdout } = await t.wavegate(['manifests', `--url=${t.lab.webhookUrl}`, ...flags]);
    return parseManifests(stdout);
  };
  const usual = await manifests();
  onTestFinished(() => t.apply(...usual));
  await t.apply(...(await manifests(`--application-namespaces=${namespace}`)));
  const elements = [
    { name: 'a', wave: 0 },
    { name: 'b', wave: 1 },
  ];
  const set = t.applicationSet('set', elements, {
    template: { image: 'web:v1', namespace, finalizers: ['example.com/slow'] },
  });
  await t.apply(t.rollout({ deletionOrder: 'Reverse' }, { namespace }), set);
  await t.eventually(() => Promise.all([t.app('team/a'), t.app('team/b')]));

  await t.api.delete('ApplicationSet', t.name('set'), namespace);
  await t.eventually(async () => expect((await t.app('team/b')).metadata.deletionTimestamp).toBeDefined());
  await t.consistently(async () => expect((await t.app('team/a')).metadata.deletionTimestamp).toBeUndefined(), 1000);

  await t.api.delete('Namespace', namespace);
  await t.eventually(async () => expect((await t.app('team/a')).metadata.deletionTimestamp).toBeDefined());
  for (const member of ['team/a', 'team/b']) await t.patchApp(member, { metadata: { finalizers: null } });
  await t.eventually(async () => expect(await t.api.find('Namespace', namespace)).toBeUndefined());
});
