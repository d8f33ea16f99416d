import { rename } from 'node:fs/promises';
import { join } from 'node:path';
import { ApiObject, JsonPatch } from 'cdk8s';
import { onTestFinished } from 'vitest';
import { WEBHOOK_PATH } from '../../api/install.js';
import { DEFAULT_NAMESPACE, NAME, ROLLOUT_LABEL } from '../../api/names.js';
import { platformFleet } from '../../examples/platform/fleet.js';
import { orderViolations } from '../../lab/journal.js';
import { expect, type Story, test } from '../support/harness.js';

const WORKLOADS = ['certificates', 'dns', 'ingress', 'storefront'];
const BUDGET = { apiVersion: 'policy/v1', kind: 'PodDisruptionBudget' };
const PARENTS = ['platform', 'add-ons', 'teams', 'team-shop'];

/** The example's names do not carry the test's id, so the harness does not remove them. */
async function putBack(t: Story): Promise<void> {
  for (const name of [...PARENTS, ...WORKLOADS]) {
    if (!(await t.api.find('Application', name))) continue;
    await t.api.patch('Application', name, { metadata: { finalizers: null } });
    await t.api.delete('Application', name);
  }
  const made = {
    WaveRollout: ['infrastructure', 'shop'],
    AppProject: ['operators', 'shop-team'],
    Deployment: [NAME],
    Service: [NAME],
    Namespace: WORKLOADS,
  };
  await t.control.restart(NAME);
  for (const [kind, names] of Object.entries(made))
    for (const name of names) await t.api.delete(kind as keyof typeof made, name);
  await t.api.delete(BUDGET, NAME);
  await t.control.forget(DEFAULT_NAMESPACE);
  await t.control.restart('controller');
}

test('one apply brings up the platform example once Git is reachable, with no member before the webhook', async ({
  t,
}) => {
  const late = join(t.dir, 'late');
  const fleet = platformFleet({ repoURL: `file://${late}`, outdir: join(t.repo.dir, 'dist') });
  // The lab runs no pods. A process stands in for them, and the test says when their Deployment is ready.
  const webhook = fleet.node
    .findAll()
    .find((one): one is ApiObject => one instanceof ApiObject && one.kind === 'MutatingWebhookConfiguration')!;
  for (const i of (webhook.toJson() as { webhooks: unknown[] }).webhooks.keys())
    webhook.addJsonPatch(JsonPatch.replace(`/webhooks/${i}/clientConfig`, { url: t.lab.webhookUrl + WEBHOOK_PATH }));
  fleet.synth();
  await t.repo.commit();

  onTestFinished(() => putBack(t));
  await t.control.stop(NAME);
  await t.kubectl(['delete', `mutatingwebhookconfiguration/${NAME}`, 'crd/waverollouts.wavegate.dev']);
  await t.control.behave(DEFAULT_NAMESPACE, NAME, { stalled: true });
  // Nothing but Argo CD's own polling may notice the repository, and by default that takes minutes.
  await t.control.restart('controller', { env: { ARGOCD_RECONCILIATION_TIMEOUT: '5s' } });

  expect(await t.kubectl(['apply', '--filename', join(fleet.outdir, 'platform.k8s.yaml')])).toMatchObject({ code: 0 });
  const root = () => t.api.get('Application', 'platform');
  await t.eventually(async () =>
    expect(await root()).toMatchObject({ status: { conditions: [{ type: 'ComparisonError' }] } }),
  );
  await rename(t.repo.dir, late);

  // With the webhook answering, only the wait for the Deployment can keep members away.
  await t.eventually(() => t.api.get('Deployment', NAME));
  // Argo CD also waits for the budget's status, and the lab has no controller that would write it.
  const allowed = { type: 'DisruptionAllowed', status: 'True', reason: 'SufficientPods', message: '' };
  const status = { conditions: [{ ...allowed, lastTransitionTime: new Date().toISOString() }] };
  await t.eventually(() => t.api.patch(BUDGET, NAME, { status }, { subresource: 'status' }));
  await t.control.start('wavegate-0');
  const members = () => t.api.list('Application', { labelSelector: ROLLOUT_LABEL });
  await t.consistently(async () => expect(await members()).toEqual([]), 3000);
  await t.control.behave(DEFAULT_NAMESPACE, NAME, { stalled: false });

  const journal = await t.eventually(async () => {
    const deliveries = (await t.control.journal()).filter(({ name }) => WORKLOADS.includes(name));
    expect(deliveries.filter(({ state }) => state === 'ready')).toHaveLength(WORKLOADS.length);
    return deliveries.map((delivery) => ({ ...delivery, image: 'any' }));
  });
  expect(orderViolations(journal, 'any', [['certificates', 'dns'], ['ingress'], ['storefront']])).toEqual([]);
  await t.eventually(async () => expect(await root()).toMatchObject({ status: { sync: { status: 'Synced' } } }));
});
