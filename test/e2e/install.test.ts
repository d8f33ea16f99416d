import { connect } from '../../webhook/kube/client.js';
import { LEASES, SECRETS } from '../../webhook/kube/resources.js';
import { expect, test } from '../support/harness.js';

test('the CRD rejects a misspelt field, a bad duration and too many waves at apply time', async ({ t }) => {
  const apply = (spec: object) => t.kubectlApply([{ ...t.rollout(), spec }]);
  expect(await apply({ waves: [{ name: 'prod', maxUpdates: 1 }] })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('maxUpdates'),
  });
  expect(await apply({ settle: '5 minutes' })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('spec.settle'),
  });
  const waves = (length: number) => ({ waves: Array.from({ length }, (_, index) => ({ name: `w${index}` })) });
  expect(await apply(waves(101))).toMatchObject({ code: 1, stderr: expect.stringContaining('at most 100') });
  expect(await apply(waves(100))).toMatchObject({ code: 0 });
  expect(await apply({ settle: '5m', waves: [{ name: 'prod', maxUpdate: 1 }] })).toMatchObject({ code: 0 });
});

test('the shipped RBAC reaches no Secret but its own, and can make no other', async ({ t }) => {
  const client = connect({ kubeconfig: t.lab.wavegateKubeconfig });
  const other = { namespace: 'argocd', name: t.name() };
  const unborn = { namespace: 'argocd', name: t.name('new') };
  await t.apply({ apiVersion: 'v1', kind: 'Secret', metadata: other });

  expect(await client.get(SECRETS, { namespace: 'argocd', name: 'wavegate-tls' })).toHaveProperty(['data', 'tls.crt']);
  for (const attempt of [
    () => client.get(SECRETS, other),
    () => client.get(SECRETS, { namespace: t.namespace, name: 'wavegate-tls' }),
    () => client.list(SECRETS, { namespace: 'argocd' }),
    () => client.list(SECRETS, { fieldSelector: 'metadata.name=wavegate-tls' }),
    () => client.create(SECRETS, { metadata: unborn }),
    () => client.patch(SECRETS, unborn, { metadata: unborn }, { type: 'apply' }),
    () => client.patch(LEASES, unborn, { metadata: unborn }, { type: 'apply' }),
  ]) {
    await expect(attempt()).rejects.toMatchObject({ status: 403 });
  }
});

test('the API server accepts the whole install, and its pods meet the restricted profile', async ({ t }) => {
  const labels = { 'pod-security.kubernetes.io/warn': 'restricted' };
  await t.api.patch('Namespace', t.namespace, { metadata: { labels } });
  const flags = [
    '--shard=eu',
    '--network-policy=10.0.0.0/28',
    '--prometheus-url=https://prometheus.invalid',
    '--prometheus-auth=token',
  ];
  const { stdout } = await t.wavegate(['manifests', '-n', t.namespace, ...flags]);
  // Under its own name, the webhook configuration would be merged with the lab's, which has a URL.
  const input = stdout.replace('name: wavegate\nwebhooks:', `name: ${t.id}\nwebhooks:`);
  const result = await t.kubectl(['apply', '--server-side', '--force-conflicts', '--dry-run=server', '--filename=-'], {
    input,
  });
  expect(result).toMatchObject({ code: 0, stderr: '', stdout: expect.stringContaining('deployment.apps/wavegate-eu') });
});

test('a spec that nests too deep is refused, and the writer is told why', async ({ t }) => {
  const member = t.application('a', { wave: 1 });
  await t.apply(member);
  const valuesObject: unknown = JSON.parse(`${'{"a":'.repeat(250)}1${'}'.repeat(250)}`);
  member.spec.source = { ...member.spec.source!, helm: { valuesObject } };
  await expect(t.apply(member)).rejects.toThrow('nests more than 200 levels');
});
