import { randomUUID } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import type { Story } from './story.js';

const LIBRARY = new URL('../../generator/jsonnet/wavegate.libsonnet', import.meta.url);

/** The value of an expression in which `wavegate` is the library, from Argo CD's own evaluator, by way of a ConfigMap. */
export async function evaluateJsonnet(t: Story, code: string) {
  const name = randomUUID().slice(0, 8);
  await t.repo.commit({
    [`${name}/wavegate.libsonnet`]: await readFile(LIBRARY, 'utf8'),
    [`${name}/main.jsonnet`]: `local wavegate = import 'wavegate.libsonnet';
      { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: '${name}' }, data: { value: std.manifestJson(${code}) } }`,
  });
  const source = { ...t.pathSource(name), targetRevision: await t.repo.git('rev-parse', 'HEAD') };
  await t.apply(t.application(name, { spec: { source } }));
  const outcome = await t.eventually(async () => {
    const failure = (await t.app(name)).status?.conditions?.find(({ type }) => type === 'ComparisonError');
    return failure ?? (await t.api.get<{ data: { value: string } }>('ConfigMap', name, t.namespace)).data;
  });
  if ('message' in outcome) throw new Error(outcome.message);
  return JSON.parse(outcome.value);
}
