import type { RolloutObject } from '../api/rollout-status.js';
import { hasStatus, type KubeClient } from '../webhook/kube/client.js';
import { WAVE_ROLLOUTS } from '../webhook/kube/resources.js';
import { Watch } from '../webhook/kube/watch.js';
import { someOf, UnknownName } from './near-names.js';
import { findOrphans } from './orphans.js';

export interface Ref {
  readonly namespace: string;
  readonly name: string;
}

/** Leave out the name for a whole namespace, and the namespace for all of them. */
export type Scope = Partial<Ref>;

export const listRollouts = (client: KubeClient, namespace?: string): Promise<RolloutObject[]> =>
  client.list<RolloutObject>(WAVE_ROLLOUTS, { namespace });

export async function unknownRollout(client: KubeClient, { namespace, name }: Ref): Promise<UnknownName> {
  const rollouts = await listRollouts(client, namespace);
  const orphans = (await findOrphans(client, rollouts, namespace)).find(({ rollout }) => rollout === name);
  const held = orphans ? `, so changes to ${someOf(orphans.members)} stay held` : '';
  const names = rollouts.map(({ metadata }) => metadata.name);
  return new UnknownName(`there is no WaveRollout "${name}" in namespace ${namespace}${held}`, name, names);
}

/** Throws an UnknownName with the near names if there is none. */
export async function getRollout(client: KubeClient, ref: Ref): Promise<RolloutObject> {
  const rollout = await client.find<RolloutObject>(WAVE_ROLLOUTS, ref);
  if (!rollout) throw await unknownRollout(client, ref);
  return rollout;
}

/** Whether the status describes the present spec. */
export const isObserved = ({ metadata, status }: RolloutObject): boolean =>
  status?.observedGeneration !== undefined && status.observedGeneration === metadata.generation;

export interface FollowOptions {
  readonly signal?: AbortSignal;
  /** Gets the error when the connection drops, and nothing when it is back. */
  readonly onConnection?: (error?: unknown) => void;
}

/**
 * Shows `look` every state of the rollouts in scope until it returns a value or throws. It outlasts a broken
 * connection, and rejects with the signal's reason.
 */
export async function followRollouts<T>(
  client: KubeClient,
  { namespace, name }: Scope,
  look: (rollouts: RolloutObject[]) => T | undefined,
  { signal, onConnection }: FollowOptions = {},
): Promise<T> {
  signal?.throwIfAborted();
  let watch: Watch<RolloutObject> | undefined;
  let abort: (() => void) | undefined;
  try {
    return await new Promise<T>((resolve, reject) => {
      let opened = false;
      const onChange = () => {
        try {
          const value = watch?.fresh ? look([...watch.items()]) : undefined;
          if (value !== undefined) resolve(value);
        } catch (error) {
          reject(error);
        }
      };
      signal?.addEventListener('abort', (abort = () => reject(signal.reason)));
      watch = new Watch<RolloutObject>({
        client,
        resource: WAVE_ROLLOUTS,
        namespace,
        fieldSelector: name && `metadata.name=${name}`,
        transform: (rollout) => rollout,
        onUpsert: onChange,
        onDelete: onChange,
        onFreshChange: (fresh) => {
          if (!fresh) return;
          if (opened) onConnection?.();
          opened = true;
          onChange();
        },
        // Only the first 403 is final: an API server that is restarting denies what it will allow in a moment.
        onError: (error) => (!opened || hasStatus(error, 401, 404) ? reject(error) : onConnection?.(error)),
      });
      watch.start();
    });
  } finally {
    if (abort) signal?.removeEventListener('abort', abort);
    await watch?.stop();
  }
}

/** The same for one rollout. Throws if it is deleted meanwhile. */
export function followRollout<T>(
  client: KubeClient,
  ref: Ref,
  look: (rollout: RolloutObject) => T | undefined,
  options?: FollowOptions,
): Promise<T> {
  const lookAtOne = ([rollout]: RolloutObject[]) => {
    if (!rollout) throw new Error(`the WaveRollout ${ref.name} was deleted`);
    return look(rollout);
  };
  return followRollouts(client, ref, lookAtOne, options);
}

export const keyOf = ({ namespace, name }: Ref): string => `${namespace}/${name}`;

/** A `wavegate` command line, in backquotes, that reaches this object from any context. */
export const commandLine = (verb: string, { namespace, name }: Ref, flags = ''): string =>
  `\`wavegate ${verb} ${name}${flags && ` ${flags}`} -n ${namespace}\``;
