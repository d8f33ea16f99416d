import { setTimeout as sleep } from 'node:timers/promises';
import type { RolloutObject } from '../api/rollout-status.js';
import { hasStatus, type KubeClient } from '../webhook/kube/client.js';
import { isWavegateDown } from './failures.js';
import { followRollout, isObserved, type FollowOptions, type Ref } from './rollouts.js';
import { Rejected, steer } from './steer.js';

const RETRY_MS = 1000;

export interface WaitOptions extends FollowOptions {
  readonly signal: AbortSignal;
  /** Gets every state of the rollout once Wavegate has looked for changes. */
  readonly onProgress?: (rollout: RolloutObject) => void;
}

/** Has Wavegate look for changes that it has not seen. It outlasts a restart of Wavegate, and an owner that is slow. */
export async function recheck(client: KubeClient, ref: Ref, { signal, onConnection }: WaitOptions): Promise<void> {
  for (;;) {
    try {
      await steer(client, ref, { verb: 'recheck' }, signal);
      return;
    } catch (error) {
      if (!(error instanceof Rejected || isWavegateDown(error) || hasStatus(error, 503))) throw error;
      onConnection?.(error);
      await sleep(RETRY_MS, undefined, { signal }).catch(() => signal.throwIfAborted());
    }
  }
}

/** Returns the rollout once it is Complete, Halted or RolledBack, having seen every change made before the call. */
export async function waitForEnd(client: KubeClient, ref: Ref, options: WaitOptions): Promise<RolloutObject> {
  await recheck(client, ref, options);
  const ended = (rollout: RolloutObject) => {
    options.onProgress?.(rollout);
    const phase = rollout.status?.phase;
    return isObserved(rollout) && (phase === 'Complete' || phase === 'Halted' || phase === 'RolledBack')
      ? rollout
      : undefined;
  };
  return followRollout(client, ref, ended, options);
}
