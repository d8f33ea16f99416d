import { ROLLOUT_LABEL } from '../api/names.js';
import type { RolloutObject } from '../api/rollout-status.js';
import { hasStatus, type KubeClient, type Selection } from '../webhook/kube/client.js';
import { APPLICATIONS, type KubeObject } from '../webhook/kube/resources.js';

const MAX_LABEL_LENGTH = 63;

/** Members of a WaveRollout that does not exist. Whatever they are sent stays held. */
export interface Orphans {
  readonly namespace: string;
  readonly rollout: string;
  readonly members: string[];
}

async function listIfAllowed(client: KubeClient, selection: Selection): Promise<KubeObject[]> {
  try {
    return await client.listCached(APPLICATIONS, selection);
  } catch (error) {
    if (hasStatus(error, 403, 404)) return [];
    throw error;
  }
}

/** Given all the rollouts of a namespace, or of the cluster. Finds none for a user who may not list Applications. */
export async function findOrphans(
  client: KubeClient,
  rollouts: readonly RolloutObject[],
  namespace?: string,
): Promise<Orphans[]> {
  const namespaces =
    namespace === undefined ? [...new Set(rollouts.map(({ metadata }) => metadata.namespace))] : [namespace];
  const selections = namespaces.map((each): Selection => {
    const names = rollouts.flatMap(({ metadata }) =>
      metadata.namespace === each && metadata.name.length <= MAX_LABEL_LENGTH ? [metadata.name] : [],
    );
    return {
      namespace: each,
      labelSelector: ROLLOUT_LABEL + (names.length ? `,${ROLLOUT_LABEL} notin (${names.join()})` : ''),
    };
  });
  if (namespace === undefined)
    selections.push({
      labelSelector: ROLLOUT_LABEL,
      fieldSelector: namespaces.map((each) => `metadata.namespace!=${each}`).join(),
    });

  const groups = new Map<string, Orphans>();
  for (const { metadata } of (await Promise.all(selections.map((each) => listIfAllowed(client, each)))).flat()) {
    const where = { namespace: metadata.namespace ?? '', rollout: metadata.labels?.[ROLLOUT_LABEL] ?? '' };
    const key = `${where.namespace}/${where.rollout}`;
    const group = groups.get(key) ?? { ...where, members: [] };
    groups.set(key, group);
    group.members.push(metadata.name);
  }
  return [...groups.values()].map((group) => ({ ...group, members: group.members.sort() }));
}
