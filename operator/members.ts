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

export async function memberNames(client: KubeClient, scope: Scope): Promise<string[]> {
  const names: string[] = [];
  for await (const { metadata } of eachMember(client, scope)) names.push(metadata.name);
  return names;
}

/** Throws an UnknownName with the near names if there is no such Application, and an Error if it is in no rollout. */
export async function getMember(client: KubeClient, ref: Ref, rollout?: string): Promise<Application> {
  const { namespace, name } = ref;
  const app = await client.find<Application>(APPLICATIONS, ref);
  if (app && app.metadata.labels?.[ROLLOUT_LABEL] === undefined)
    throw new Error(`${name} has no label ${ROLLOUT_LABEL}, so Wavegate holds nothing of it`);
  if (app) return app;
  const names = await memberNames(client, { namespace, name: rollout });
  throw new UnknownName(`there is no Application "${name}" in namespace ${namespace}`, name, names);
}

/** The Application, if it is a member of the rollout. */
export async function checkMember(client: KubeClient, rollout: Ref, name: string): Promise<Application> {
  const app = await getMember(client, { namespace: rollout.namespace, name }, rollout.name);
  const own = rolloutOf(app);
  if (own !== rollout.name) throw new Error(`${name} is a member of rollout ${own}, not of ${rollout.name}`);
  return app;
}

export const rolloutOf = ({ metadata }: Application): string => metadata.labels?.[ROLLOUT_LABEL] ?? '';
