import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parse } from 'yaml';
import { COMMAND_PREFIX } from '../../api/names.js';
import { describe, expect, test, type Story } from '../support/harness.js';
import { KINDS, startFleet, type FleetOptions } from '../support/steered-fleet.js';

/** With one place in prod, stalling `b` keeps `c` waiting under an approval that has been given. */
const GATED: FleetOptions = {
  waves: { canary: ['a'], prod: ['b', 'c'] },
  policy: { waves: { prod: { approval: true, maxUpdate: 1 } } },
};

/** Stalls prod, and returns its member that has received the image and the one that has not. */
async function firstInProd(t: Story, image: string): Promise<[string, string]> {
  const first = await t.eventually(async () => {
    const images = await t.images();
    const receivers = ['b', 'c'].filter((name) => images[name] === image);
    expect(receivers).toHaveLength(1);
    return receivers[0];
  });
  return first === 'b' ? ['b', 'c'] : ['c', 'b'];
}

/** A service account with one of the roles that Wavegate ships. */
async function userWith(t: Story, role: string) {
  const name = `${t.id}-${role}`;
  await t.apply(
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: role, namespace: t.namespace } },
    {
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'RoleBinding',
      metadata: { name, namespace: 'argocd' },
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: `wavegate-${role}` },
      subjects: [{ kind: 'ServiceAccount', name: role, namespace: t.namespace }],
    },
  );
  const { stdout } = await t.kubectl(['create', 'token', role, `--namespace=${t.namespace}`]);
  const config = parse(await readFile(t.lab.kubeconfig, 'utf8')) as { users: { user: object }[] };
  for (const entry of config.users) entry.user = { token: stdout.trim() };
  await t.writeFiles({ [name]: JSON.stringify(config) });
  return { username: `system:serviceaccount:${t.namespace}:${role}`, env: { KUBECONFIG: join(t.dir, name) } };
}

describe.for(KINDS)('a %s', (kind) => {
  test('that arrives after an approval needs one of its own', async ({ t }) => {
    const fleet = await startFleet(t, kind, GATED);
    await fleet.send('web:v2');
    await fleet.until({ reason: 'NeedsApproval', wave: 'prod' });
    expect(await t.images()).toEqual({ a: 'web:v2', b: 'web:v1', c: 'web:v1' });
    await Promise.all([t.stall('b'), t.stall('c')]);
    await fleet.steer('approve');
    const [first, second] = await firstInProd(t, 'web:v2');

    await fleet.send('web:v3');
    await t.ready('web:v3', ['a']);
    await Promise.all([t.letGo('b'), t.letGo('c')]);
    await t.ready('web:v2', [first]);
    await fleet.until({ reason: 'NeedsApproval' });
    await t.expectStays({ [first]: 'web:v2', [second]: 'web:v1' });

    await fleet.steer('approve');
    await fleet.finished('web:v3');
    expect(await t.history(second)).toEqual(['web:v1', 'web:v3']);
  });
});

test('later commits neither void an approval nor travel under it', async ({ t }) => {
  const fleet = await startFleet(t, 'commit', GATED);
  const approved = await fleet.send('web:v2');
  await fleet.until({ reason: 'NeedsApproval' });
  await Promise.all([t.stall('b'), t.stall('c')]);
  await fleet.steer('approve');
  const [, second] = await firstInProd(t, 'web:v2');

  await fleet.commitUnrelated();
  await fleet.write({ [second]: 'web:v3' });
  await t.refresh(...fleet.members);
  await Promise.all([t.letGo('b'), t.letGo('c')]);
  await t.ready('web:v2', ['b', 'c']);
  await fleet.until({ reason: 'NeedsApproval' });
  await t.expectStays({ [second]: 'web:v2' });
  expect((await t.app(second)).status?.history?.at(-1)?.revision).toBe(approved);
});

test('only an operator can approve, and the Event names the user that the API server saw', async ({ t }) => {
  const [fleet, viewer, operator] = await Promise.all([
    startFleet(t, 'spec change', { waves: { prod: ['a'] }, policy: { defaults: { approval: true } } }),
    userWith(t, 'viewer'),
    userWith(t, 'operator'),
  ]);
  await fleet.send('web:v2');
  const shown = (await fleet.until({ reason: 'NeedsApproval' })).waves?.[0]?.pending;

  expect(await t.wavegate(['status', t.id], viewer)).toMatchObject({ code: 0 });
  const refused = await t.wavegate(['approve', t.id], viewer);
  expect(refused.code).not.toBe(0);
  expect(refused.stderr).toMatch(/forbidden|may not|not allowed/i);
  expect(await t.images()).toEqual({ a: 'web:v1' });

  expect(await t.wavegate(['approve', t.id], operator)).toMatchObject({ code: 0 });
  await fleet.finished('web:v2');
  expect(await fleet.event('Approved')).toEqual([`${operator.username}: approved wave prod`]);

  const annotate = async (id: string, change: unknown) => {
    const command = JSON.stringify({ verb: 'approve', wave: 'prod', change, by: 'somebody-else' });
    const args = ['annotate', `waverollout/${t.id}`, `${COMMAND_PREFIX}${id}=${command}`];
    expect(await t.kubectl(args, operator)).toMatchObject({ code: 0 });
  };
  await fleet.send('web:v3');
  const pending = (await fleet.until({ reason: 'NeedsApproval' })).waves?.[0]?.pending;
  await annotate('stale', shown);
  await fleet.until({ commands: expect.arrayContaining([expect.objectContaining({ id: 'stale', ok: false })]) });
  expect(await t.images()).toEqual({ a: 'web:v2' });

  await annotate('forged', pending);
  await fleet.finished('web:v3');
  await t.eventually(async () =>
    expect(await fleet.event('Approved')).toEqual(Array(2).fill(`${operator.username}: approved wave prod`)),
  );
});

test.for([
  { mode: 'applies', kind: 'commit', syncOptions: [] },
  { mode: 'replaces', kind: 'spec change', syncOptions: ['Replace=true'] },
] as const)('steering outlives a self-heal that $mode the WaveRollout', async ({ kind, syncOptions }, { t }) => {
  const fleet = await startFleet(t, kind, { ...GATED, waves: { prod: ['a', 'b'] } });
  await t.commitChildren('root', [fleet.manifest(GATED.policy)]);
  await t.apply(t.parent('root', { syncOptions: [...syncOptions] }));
  await t.synced('root');
  await fleet.send('web:v2');
  await fleet.until({ reason: 'NeedsApproval' });
  await fleet.steer('pause');
  await fleet.steer('approve');
  await fleet.steer('exclude', '--selector=member=b', '--reason=maintenance', '--for=1h');
  const { paused, exclusions } = await fleet.status();

  await t.api.patch('WaveRollout', t.id, { spec: { settle: '9s' } });
  await t.refresh('root');
  await t.eventually(async () => expect((await t.getRollout()).spec.settle).toBe('2s'));
  await t.expectStays({ a: 'web:v1', b: 'web:v1' }, 1000);
  expect(await fleet.status()).toMatchObject({ phase: 'Paused', paused, exclusions });

  await fleet.steer('resume');
  await fleet.finished('web:v2');
  await t.synced('root');
});
