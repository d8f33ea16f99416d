import { ROLLOUT_LABEL } from '../api/names.js';
import type { Application } from '../webhook/argo/application.js';
import type { KubeClient } from '../webhook/kube/client.js';
import { APPLICATIONS } from '../webhook/kube/resources.js';
import { UnknownName } from './near-names.js';
import type { Ref, Scope } from './rollouts.js';

/** The members of one rollout, or of all in scope, a page at a time, so that a large fleet need not fit in memory. */
export async function* eachMember(client: KubeClient, { namespace, name }: Scope): AsyncGenerator<Application> {
  const labelSelector = name === undefined ? ROLLOUT_LABEL : `${ROLLOUT_LABEL}=${name}`;
  for await (const { items } of client.pages<Application>(APPLICATIONS, { namespace, labelSelector })) yield* items;
}

async function memberNames(client: KubeClient, scope: Scope): Promise<string[]> {
  const names: string[] = [];
  for await (const { metadata } of eachMember(client, scope)) names.push(metadata.name);
  return names;
}

/** Throws an UnknownName with the near names if there is no such Application. */
export async function getApplication(client: KubeClient, ref: Ref, rollout?: string): Promise<Application> {
  const { namespace, name } = ref;
  const app = await client.find<Application>(APPLICATIONS, ref);
  if (app) return app;
  const names = await memberNames(client, { namespace, name: rollout });
  throw new UnknownName(`there is no Application "${name}" in namespace ${namespace}`, name, names);
}

/** The Application, if it is a member of the rollout. */
export async function checkMember(client: KubeClient, rollout: Ref, name: string): Promise<Application> {
  const app = await getApplication(client, { namespace: rollout.namespace, name }, rollout.name);
  const own = app.metadata.labels?.[ROLLOUT_LABEL];
  if (own === rollout.name) return app;
  throw new Error(
    `${name} is a member of ${own === undefined ? 'no rollout' : `rollout ${own}, not of ${rollout.name}`}`,
  );
}
