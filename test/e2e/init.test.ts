import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from '../support/harness.js';

test('Argo CD evaluates the Jsonnet scaffold to Wavegate, a rollout and its members', async ({ t }) => {
  const folder = join(t.repo.dir, 'gitops');
  expect(await t.wavegate(['init', folder, '--jsonnet', '--repo-url', t.repo.url])).toMatchObject({ code: 0 });
  expect(await readFile(join(folder, 'bootstrap/main.jsonnet'), 'utf8')).toContain('pathPrefix="gitops/bootstrap"');
  await t.repo.commit();

  // Never synced, since the lab has its own Wavegate.
  const directory = { include: 'main.jsonnet', jsonnet: { tlas: [{ name: 'root', value: 'false', code: true }] } };
  const source = { ...t.pathSource('gitops/bootstrap'), directory };
  await t.apply(t.parent('root', { spec: { source, syncPolicy: undefined } }));
  const expected = [
    { kind: 'MutatingWebhookConfiguration', name: 'wavegate' },
    { kind: 'WaveRollout', name: 'web' },
    { kind: 'Application', name: 'web-staging' },
    { kind: 'Application', name: 'web-prod' },
  ];
  await t.eventually(async () =>
    expect((await t.app('root')).status).toMatchObject({
      resources: expect.arrayContaining(expected.map((resource) => expect.objectContaining(resource))),
    }),
  );
});
