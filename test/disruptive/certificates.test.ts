import { once } from 'node:events';
import { mkdir, rename, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from 'node:tls';
import { bundlesOf, type WebhookConfiguration } from '../../webhook/tls/certificate-source.js';
import { issueCa, issueCertificate, parseBundle } from '../../webhook/tls/certificates.js';
import { expect, test, type Manifest, type Story } from '../support/harness.js';
import { metric, PAIR, replica, startPair, takeOver } from './replicas.js';

const WEBHOOKS = 'MutatingWebhookConfiguration';
const configuration = (t: Story) => t.api.get<WebhookConfiguration>(WEBHOOKS, 'wavegate');
const caBundle = async (t: Story) => bundlesOf(await configuration(t))[0]!;
const secret = (t: Story) => t.api.get<Manifest & { data: Record<string, string> }>('Secret', 'wavegate-tls');
const deleteSecret = (t: Story) => t.api.delete('Secret', 'wavegate-tls');

async function setCaBundle(t: Story, pem: string): Promise<void> {
  const path = (index: number) => `/webhooks/${index}/clientConfig/caBundle`;
  const patch = bundlesOf(await configuration(t)).map((_bundle, index) => ({
    op: 'add',
    path: path(index),
    value: btoa(pem),
  }));
  await t.api.patch(WEBHOOKS, 'wavegate', patch, { type: 'json' });
}

/** Opens a new connection that trusts only the caBundle, as an API server does. Those that it keeps open would hide a bad certificate. */
async function handshake(t: Story, name: string) {
  const socket = connect({ host: '127.0.0.1', port: replica(t, name).port, ca: await caBundle(t) });
  await once(socket, 'secureConnect');
  const { issuer, serialNumber } = socket.getPeerX509Certificate()!;
  socket.end();
  return { issuer, serialNumber };
}

test('replicas agree on one CA, write nothing at rest, and repair a wiped caBundle and a deleted Secret', async ({
  t,
}) => {
  await takeOver(t);
  await Promise.all([deleteSecret(t), setCaBundle(t, '')]);
  await startPair(t, []);
  const bundle = await caBundle(t);
  expect(parseBundle(bundle)).toHaveLength(1);
  expect(await handshake(t, PAIR[0]!)).toEqual(await handshake(t, PAIR[1]!));

  const { stdout: input } = await t.wavegate(['manifests', '--url', t.lab.webhookUrl]);
  const writes = () => t.control.logs('wavegate', '"msg":"updated ');
  const before = await writes();
  for (const mode of [[], ['--server-side', '--force-conflicts']]) {
    expect(await t.kubectl(['apply', '--filename=-', ...mode], { input })).toMatchObject({ code: 0 });
  }
  await t.consistently(async () => expect([await writes(), await caBundle(t)]).toEqual([before, bundle]), 600);

  await setCaBundle(t, '');
  await t.eventually(async () => expect(await caBundle(t)).toBe(bundle), { timeout: 20_000 });

  await deleteSecret(t);
  await t.eventually(async () => expect(parseBundle(await caBundle(t))).toHaveLength(2), { timeout: 20_000 });
  expect(atob((await secret(t)).data['ca.crt']!)).toBe(await caBundle(t));
  await expect(handshake(t, PAIR[0]!)).resolves.toBeDefined();
});

test('Argo CD syncs the install, client-side or server-side, and leaves the Secret and the caBundle alone', async ({
  t,
}) => {
  const state = async () => [(await secret(t)).data, await caBundle(t)];
  const before = await state();
  const { stdout } = await t.wavegate(['manifests', '--url', t.lab.webhookUrl]);
  await t.repo.commit({ 'parents/install/wavegate.yaml': stdout });

  for (const syncOptions of [[], ['ServerSideApply=true']]) {
    await t.apply(t.parent('install', { spec: { syncPolicy: { syncOptions } } }));
    await t.patchApp('install', { operation: { sync: { syncOptions } }, status: { operationState: null } });
    await t.eventually(async () => expect((await t.app('install')).status?.operationState?.phase).toBe('Succeeded'));
    await t.refresh('install');
    await t.synced('install');
    expect(await state()).toEqual(before);
  }
});

test('certificate and CA are renewed under load with no failed request', async ({ t }) => {
  await takeOver(t, () => deleteSecret(t));
  await deleteSecret(t);
  await startPair(t, ['--tls-cert-lifetime=9s', '--tls-ca-lifetime=15s']);
  const member = (image: string) => t.application('a', { wave: 1, image });
  const seen = PAIR.map(() => ({ cas: new Set<string>(), certificates: new Set<string>() }));

  await t.apply(member('v0'));
  let writes = 0;
  while (seen.some(({ cas, certificates }) => cas.size < 2 || certificates.size < 3)) {
    await t.apply(member(`v${++writes}`));
    for (const [index, name] of PAIR.entries()) {
      const { issuer, serialNumber } = await handshake(t, name);
      seen[index]!.cas.add(issuer);
      seen[index]!.certificates.add(serialNumber);
    }
    await sleep(50);
  }
  const reviews = await Promise.all(PAIR.map((name) => metric(t, name, 'wavegate_admission_requests_total')));
  expect(reviews[0]! + reviews[1]!).toBeGreaterThanOrEqual(writes);
});

test('a mounted certificate is ready once the caBundle trusts it, and is reloaded when the kubelet swaps it', async ({
  t,
}) => {
  const ca = await issueCa(Date.now(), 3_600_000);
  const folder = join(t.dir, 'tls');
  /** Lays the files out as the kubelet does, behind one link. */
  async function mount(version: string): Promise<string> {
    const { cert, key } = await issueCertificate(ca, ['127.0.0.1'], Date.now(), 3_600_000);
    await t.writeFiles({ [`tls/${version}/tls.crt`]: cert, [`tls/${version}/tls.key`]: key });
    await symlink(version, join(folder, '..next'));
    await rename(join(folder, '..next'), join(folder, '..data'));
    return parseBundle(cert)[0]!.serialNumber;
  }
  await mkdir(folder);
  for (const file of ['tls.crt', 'tls.key']) await symlink(`..data/${file}`, join(folder, file));
  const first = await mount('..1');

  await takeOver(t);
  const name = PAIR[0]!;
  await t.control.start(name, { args: ['--tls-cert-dir', folder], wait: false });
  const readiness = async () => (await fetch(`http://127.0.0.1:${replica(t, name).metricsPort}/readyz`)).text();
  await t.eventually(async () => expect(await readiness()).toContain('not in the caBundle'));
  await setCaBundle(t, ca.cert);
  await t.eventually(async () => expect(await readiness()).toBe('ok\n'));
  expect((await handshake(t, name)).serialNumber).toBe(first);

  const second = await mount('..2');
  await t.eventually(async () => expect((await handshake(t, name)).serialNumber).toBe(second), { timeout: 20_000 });
});
