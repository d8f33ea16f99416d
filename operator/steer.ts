import { randomBytes } from 'node:crypto';
import type { Command } from '../api/commands.js';
import { COMMAND_PREFIX } from '../api/names.js';
import type { RolloutObject } from '../api/rollout-status.js';
import { hasStatus, type KubeClient } from '../webhook/kube/client.js';
import { WAVE_ROLLOUTS } from '../webhook/kube/resources.js';
import { describeFailure } from './failures.js';
import { followRollout, unknownRollout, type Ref } from './rollouts.js';

/** How long a pause that the webhook did not see waits for a controller that may be running all the same. */
const UNSIGNED_PAUSE_MS = 2000;
const WITHDRAW_MS = 5000;

export interface Answer {
  /** What Wavegate did, in its own words. */
  readonly message: string;
  /** The rollout as it stood once the command had been carried out. */
  readonly rollout: RolloutObject;
}

/** Wavegate answered that the command does not apply to the rollout as it stands. */
export class Rejected extends Error {}

/** The signal ended the wait before Wavegate answered. The message says what became of the command. */
class Unanswered extends Error {}

const resultOf = ({ status }: RolloutObject, id: string) => status?.commands?.find((each) => each.id === id);

function answerTo(id: string, rollout: RolloutObject): Answer | undefined {
  const result = resultOf(rollout, id);
  if (result && !result.ok) throw new Rejected(result.message);
  return result && { message: result.message, rollout };
}

/** Takes the command back, so that it cannot take effect later by surprise, unless it has been carried out just now. */
async function withdraw(client: KubeClient, ref: Ref, id: string, cause: unknown): Promise<Answer> {
  const key = COMMAND_PREFIX + id;
  const why = describeFailure(cause);
  const rollout = await client
    .patch<RolloutObject>(
      WAVE_ROLLOUTS,
      ref,
      { metadata: { annotations: { [key]: null } } },
      { timeoutMs: WITHDRAW_MS },
    )
    .catch((error: unknown) => {
      if (hasStatus(error, 404)) throw cause;
      const cure = `kubectl annotate waverollout ${ref.name} -n ${ref.namespace} ${key}-`;
      throw new Unanswered(
        `${why}; the command could not be withdrawn and may still take effect: remove it with \`${cure}\``,
        { cause },
      );
    });
  const answer = answerTo(id, rollout);
  if (!answer) throw new Unanswered(`${why}; the command was withdrawn`, { cause });
  return answer;
}

/** Sends a command and waits for Wavegate's answer. If the signal ends the wait first, the command is withdrawn. */
export async function steer(client: KubeClient, ref: Ref, command: Command, signal: AbortSignal): Promise<Answer> {
  signal.throwIfAborted();
  const id = `${Date.now().toString(36)}-${randomBytes(4).toString('hex')}`;
  const [key, text] = [COMMAND_PREFIX + id, JSON.stringify(command)];
  let sent: RolloutObject;
  try {
    sent = await client.patch<RolloutObject>(WAVE_ROLLOUTS, ref, { metadata: { annotations: { [key]: text } } });
  } catch (error) {
    if (hasStatus(error, 404)) throw await unknownRollout(client, ref);
    // The write may have landed, and only its answer been lost.
    if (hasStatus(error, 0, 504) && /^(ETIMEDOUT|ECONNRESET|Timeout)$/.test(error.reason))
      return withdraw(client, ref, id, error);
    throw error;
  }

  const unsigned = command.verb === 'pause' && sent.metadata.annotations?.[key] === text;
  const patience = unsigned ? AbortSignal.timeout(UNSIGNED_PAUSE_MS) : undefined;
  try {
    const until = patience ? AbortSignal.any([signal, patience]) : signal;
    return await followRollout(client, ref, (rollout) => answerTo(id, rollout), { signal: until });
  } catch (error) {
    if (error instanceof Rejected) throw error;
    // A pause is wanted most when Wavegate is in trouble, and ships nothing by coming late.
    if (command.verb === 'pause' && (patience?.aborted || isTimeout(error)))
      return {
        message: 'pause recorded; Wavegate is not answering, and will pause before it releases anything',
        rollout: sent,
      };
    return withdraw(client, ref, id, error);
  }
}

/** Whether an error, or the one behind it, is a signal's time running out. */
export const isTimeout = (error: unknown): boolean =>
  error instanceof Error && (error.name === 'TimeoutError' || isTimeout(error.cause));

/** Discards, and returns once no member holds what was discarded. */
export async function discard(
  client: KubeClient,
  ref: Ref,
  what: { readonly app?: string; readonly forget?: boolean; readonly shown?: string },
  signal: AbortSignal,
): Promise<Answer> {
  const { message } = await steer(client, ref, { verb: 'discard', ...what }, signal);
  const done = (rollout: RolloutObject) => (rollout.status?.discarding ? undefined : rollout);
  try {
    return { message, rollout: await followRollout(client, ref, done, { signal }) };
  } catch (cause) {
    throw new Unanswered(
      `${describeFailure(cause)}; the discard has begun, and goes on: see \`wavegate status ${ref.name}\``,
      { cause },
    );
  }
}
