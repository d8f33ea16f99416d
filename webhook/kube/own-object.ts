// Wavegate's RBAC names its Secret, Leases and webhook configuration one by one, which shapes how they are reached.
import type { Logger } from 'pino';
import { LABELS } from '../../api/install.js';
import type { KubeClient, ObjectRef } from './client.js';
import type { KubeObject, Resource } from './resources.js';
import type { CallOptions } from './transport.js';
import { Watch } from './watch.js';

/**
 * Reads an object, creating it empty if it is missing. An apply is the only create that RBAC can limit to a name, and an
 * empty one changes nothing if another replica came first.
 */
export async function getOrCreate<T>(
  client: Pick<KubeClient, 'find' | 'patch'>,
  resource: Resource,
  ref: ObjectRef,
  options: CallOptions,
): Promise<T> {
  // The API server tracks no field owners on an object whose creator owns nothing. A later `kubectl apply --server-side`
  // would then take all its fields for its own, and remove them.
  const empty = { metadata: { ...ref, labels: LABELS } };
  const found = await client.find<T>(resource, ref, options);
  return found ?? client.patch<T>(resource, ref, empty, { ...options, type: 'apply' });
}

/** A watch of one object. `onChange` gets undefined when it is deleted. */
export function watchOne<T extends KubeObject>(
  { client, log }: { client: KubeClient; log: Logger },
  resource: Resource,
  { namespace, name }: ObjectRef,
  onChange: (object: T | undefined) => void,
): Watch<T, T> {
  return new Watch<T, T>({
    client,
    resource,
    namespace,
    fieldSelector: `metadata.name=${name}`,
    transform: (object) => object,
    onUpsert: onChange,
    onDelete: () => onChange(undefined),
    onError: (err) => log.warn({ err }, `lost the watch of ${resource.kind} ${name}`),
  });
}
