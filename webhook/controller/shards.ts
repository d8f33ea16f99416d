import { ROLLOUT_LABEL, SHARD_LABEL } from '../../api/names.js';
import { APPLICATIONS } from '../kube/resources.js';
import type { Surroundings } from './surroundings.js';

export const inShard = (shard: string | undefined): string => (shard ? `${SHARD_LABEL}=${shard}` : `!${SHARD_LABEL}`);

/** A member of a rollout that this shard does not cache, and so cannot order. */
export async function findStray(
  { client, namespace, shard }: Surroundings,
  rollout: string,
  signal: AbortSignal,
): Promise<string | undefined> {
  const labelSelector = `${ROLLOUT_LABEL}=${rollout},${shard ? `${SHARD_LABEL}!=${shard}` : SHARD_LABEL}`;
  const [stray] = await client.listCached(APPLICATIONS, { namespace, labelSelector, signal });
  return stray?.metadata.name;
}
