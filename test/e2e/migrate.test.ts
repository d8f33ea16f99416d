import { ROLLOUT_LABEL } from '../../api/names.js';
import { Watch } from '../../webhook/kube/watch.js';
import { APPLICATIONS } from '../../webhook/kube/resources.js';
import { expect, test, type Application } from '../support/harness.js';

const autoSyncs = ({ spec }: Application) => {
  const automated = spec.syncPolicy?.automated;
  return automated !== undefined && automated.enabled !== false;
};

test('a live RollingSync fleet switches over with no workload change, and then rolls in the same order', async ({
  t,
}) => {
  const step = (env: string) => ({ matchExpressions: [{ key: 'env', operator: 'In', values: [env] }] });
  const strategy = { type: 'RollingSync', rollingSync: { steps: ['staging', 'empty', 'prod'].map(step) } };
  const set = t.applicationSet('web', [{ name: 'staging' }, { name: 'prod' }, { name: 'stray' }], {
    template: { labels: { env: '{{.name}}' } },
    spec: { strategy },
  });
  // Argo CD overlooks an operation that RollingSync writes just after a write of its own, until the next write.
  const atRest = () =>
    t.eventually(async () => {
      await t.refresh('staging', 'prod');
      for (const name of ['staging', 'prod']) await t.expectSynced(name);
    });
  await t.commitImages({ staging: 'web:1', prod: 'web:1', stray: 'web:1' });
  await t.kubectlApply([set]);
  await atRest();
  await t.ready('web:1', ['staging', 'prod']);
  const before = await t.journal();

  const ungated: string[] = [];
  const watch = new Watch<Application, Application>({
    client: t.api.client,
    resource: APPLICATIONS,
    transform: (application) => application,
    onUpsert(application) {
      const { name, labels } = application.metadata;
      if (name.startsWith(t.id) && autoSyncs(application) && !labels?.[ROLLOUT_LABEL]) ungated.push(name);
    },
  });
  watch.start();
  try {
    await t.eventually(() => expect(watch.synced).toBe(true));
    const exported = await t.kubectl([
      'get',
      'applicationsets',
      '-n',
      'argocd',
      `--field-selector=metadata.name=${t.name('web')}`,
      '-o',
      'yaml',
    ]);
    const migrated = await t.wavegate(['migrate', '-'], { input: exported.stdout });
    expect(migrated).toMatchObject({ code: 0 });
    expect(await t.kubectl(['apply', '-f', '-'], { input: migrated.stdout })).toMatchObject({ code: 0 });
    for (const name of ['staging', 'prod'])
      await t.eventually(async () => expect(autoSyncs(await t.app(name))).toBe(true));
    await atRest();
  } finally {
    await watch.stop();
  }
  expect(ungated).toEqual([]);
  expect(await t.journal()).toEqual(before);

  await t.commitImages({ staging: 'web:2', prod: 'web:2' });
  await t.refresh('prod', 'staging');
  await t.ready('web:2', ['staging', 'prod']);
  await t.expectOrder('web:2', [['staging'], ['prod']]);
  expect(await t.history('stray')).toEqual([]);
});
