import { join } from 'node:path';
import { argoRolloutsShop } from '../../examples/canaries/argo-rollouts.js';
import { flaggerShop } from '../../examples/canaries/flagger.js';
import type { ShopProps } from '../../examples/canaries/shop.js';
import type { Fleet } from '../../generator/index.js';
import { toYaml } from '../../lab/git-repo.js';
import { flaggerStandIn, rolloutsStandIn } from '../support/canary-controllers.js';
import { oneCanary, VARIANTS } from '../support/canary-variants.js';
import { expect, test, type ApplicationSpec, type Story } from '../support/harness.js';

/** Commits an example, and has Argo CD bring it up or look at it again. */
function shopIn(t: Story, example: (props: ShopProps) => Fleet) {
  const outdir = join(t.repo.dir, 'dist');
  async function commit(tag: string) {
    example({ repoURL: t.repo.url, outdir, name: t.id, tag }).synth();
    await t.repo.commit();
  }
  return {
    async start(tag: string) {
      await commit(tag);
      expect(await t.kubectl(['apply', '-f', join(outdir, `${t.id}.k8s.yaml`)])).toMatchObject({ code: 0 });
    },
    /** The later wave sees the commit first. */
    async change(tag: string) {
      await commit(tag);
      await t.refresh('prod', 'staging');
    },
    stagingIs: (health: string) =>
      t.eventually(async () => {
        const { status, operation } = await t.app('staging');
        expect([status?.sync?.status, status?.health?.status, operation]).toEqual(['Synced', health, undefined]);
      }),
  };
}

// The upstream schemas apply when WAVEGATE_LAB_CRDS names them. Kubernetes' own kinds are always checked.
test('the API server accepts every shape of canary, and drops no field', async ({ t }) => {
  const manifests = Object.entries(VARIANTS).flatMap(([name, props]) => oneCanary({ ...props, name }).manifests());
  const args = ['create', '--dry-run=server', '--validate=strict', '-n', t.namespace, '-o', 'name', '-f', '-'];
  const { stdout, stderr } = await t.kubectl(args, { input: toYaml(manifests) });
  expect(stderr).toBe('');
  expect(stdout.trim().split('\n')).toHaveLength(manifests.length);
});

test('a wave waits for an Argo Rollouts canary, and halts when it aborts', async ({ t }) => {
  const shop = shopIn(t, argoRolloutsShop);
  const [staging, prod] = [rolloutsStandIn(t, 'staging'), rolloutsStandIn(t, 'prod')];
  const prodStays = () => t.consistently(async () => expect(await prod.tag()).toBe('1'), 1500);
  await shop.start('1');
  for (const each of [staging, prod]) await each.report('1', 'Healthy');
  await t.synced('staging', 'prod');

  await shop.change('2');
  await staging.report('2', 'Paused', 10);
  await shop.stagingIs('Suspended');
  await prodStays();

  await staging.report('2', 'Degraded');
  await shop.stagingIs('Degraded');
  await prodStays();

  await shop.change('3');
  await staging.report('3', 'Paused', 50);
  await shop.stagingIs('Suspended');
  expect(await prod.tag()).toBe('1');
  await staging.report('3', 'Healthy');
  await prod.report('3', 'Healthy');
  await t.synced('prod');
});

test("a sync leaves a canary's weights alone, and an edit to its route still applies", async ({ t }) => {
  const { application, manifests } = oneCanary(VARIANTS.subset);
  const { ignoreDifferences, syncPolicy } = application.toJson().spec ?? {};
  const routing = manifests().filter(({ apiVersion }) => apiVersion.startsWith('networking'));
  const [rule, route] = routing;
  const live = async () => (await t.api.get('VirtualService', 'web', t.namespace)).spec;
  const note = (text: string) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'note' }, data: { text } });
  async function sync(text: string) {
    const revision = await t.repo.commit({ 'apps/web/all.yaml': [...routing, note(text)] });
    await t.apply(
      t.application('web', { spec: { ignoreDifferences, syncPolicy: syncPolicy as ApplicationSpec['syncPolicy'] } }),
    );
    await t.refresh('web');
    await t.eventually(async () =>
      expect((await t.app('web')).status?.operationState).toMatchObject({
        phase: 'Succeeded',
        syncResult: { revision },
      }),
    );
  }
  await sync('one');
  await t.synced('web');

  const options = { namespace: t.namespace, type: 'json' } as const;
  const weights = [90, 10].map((value, index) => ({ op: 'add', path: `/spec/http/0/route/${index}/weight`, value }));
  await t.api.patch('VirtualService', 'web', weights, options);
  const hash = { op: 'add', path: '/spec/subsets/1/labels/rollouts-pod-template-hash', value: 'abc' };
  const { spec: subsets } = await t.api.patch('DestinationRule', rule.metadata.name, [hash], options);
  await sync('two');
  await t.synced('web');
  expect(await live()).toMatchObject({ http: [{ route: [{ weight: 90 }, { weight: 10 }] }] });
  expect((await t.api.get('DestinationRule', 'web', t.namespace)).spec).toEqual(subsets);

  route.spec.http[0].timeout = '7s';
  await sync('three');
  expect(await live()).toMatchObject({ http: [{ timeout: '7s' }] });
});

test('a wave waits for Flagger, even before Flagger has noticed the change, and halts when it fails', async ({ t }) => {
  const shop = shopIn(t, flaggerShop);
  const [staging, prod] = [flaggerStandIn(t, 'staging'), flaggerStandIn(t, 'prod')];
  const prodStays = () => t.consistently(async () => expect(await prod.tag()).toBe('1'), 1500);
  await shop.start('1');
  for (const each of [staging, prod]) await each.promote('1', 'Initialized');
  await t.synced('staging', 'prod');

  // The Canary still says Initialized, and the Deployment has no replicas to wait for.
  await shop.change('2');
  await staging.received('2');
  await shop.stagingIs('Progressing');
  expect(await staging.runJob('--timeout=1s')).toMatchObject({ code: 1, stderr: expect.stringContaining('timed out') });
  await prodStays();

  await staging.report('Failed');
  await shop.stagingIs('Degraded');
  await prodStays();

  await shop.change('3');
  await staging.received('3');
  await staging.report('Progressing');
  await shop.stagingIs('Progressing');
  expect(await prod.tag()).toBe('1');
  await staging.promote('3', 'Succeeded');
  await prod.received('3');
});
