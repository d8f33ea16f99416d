import { ROLLOUT_LABEL, SHARD_LABEL } from '../../api/names.js';
import type { Page } from '../kube/client.js';
import { APPLICATIONS, resourcePath, type KubeObject } from '../kube/resources.js';
import type { Surroundings } from './surroundings.js';

export const inShard = (shard: string | undefined): string => (shard ? `${SHARD_LABEL}=${shard}` : `!${SHARD_LABEL}`);

/** A member of a rollout that this shard does not cache, and so cannot order. */
export async function findStray(
  { client, namespace, shard }: Surroundings,
  rollout: string,
  signal: AbortSignal,
): Promise<string | undefined> {
  const labelSelector = `${ROLLOUT_LABEL}=${rollout},${shard ? `${SHARD_LABEL}!=${shard}` : SHARD_LABEL}`;
  // From the API server's cache, which filters in memory. etcd would send it every Application first.
  const query = { labelSelector, resourceVersion: '0' };
  const path = resourcePath(APPLICATIONS, { namespace });
  const { items } = await client.transport.json<Page<KubeObject>>({ method: 'GET', path, query, signal });
  return items[0]?.metadata.name;
}
