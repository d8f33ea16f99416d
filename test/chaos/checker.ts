import type { Delivery } from '../../lab/journal.js';

/** One image that was asked for, for every member of a rollout. A revert is a change with an earlier image. */
export interface Change {
  image: string;
  /** Just before it was written, on the journal's clock. */
  at: number;
  /** When the rollout was seen Complete with every workload ready on it, if it was left to get that far. */
  endedAt?: number;
}

export interface History {
  waves: { workloads: string[]; maxUpdate?: number }[];
  /** Oldest first, as are the deliveries. */
  changes: Change[];
  deliveries: Delivery[];
}

export interface Violation {
  kind: 'order' | 'maxUpdate' | 'resurrected' | 'lost' | 'unfinished';
  message: string;
}

const time = (at: number) => new Date(at).toISOString();
const to = (workload: string, { deliveries }: History) => deliveries.filter(({ name }) => name === workload);

/** What later waves received after the first deployment. With none, a run has shown nothing about order. */
export const beyondFirstWave = ({ deliveries, waves, changes: [, second] }: History): Delivery[] =>
  deliveries.filter(({ name, receivedAt }) => !waves[0]!.workloads.includes(name) && receivedAt > second!.at);

/**
 * A workload may skip changes and may get one late, but it only moves forwards: each delivery must be of a change that
 * was written before it, after the change last delivered there, and not before one that the whole rollout had finished.
 * Anything else is resurrected.
 *
 * It is in order if each workload of every earlier wave had been ready on that image at some time between the change
 * being written and the delivery. An earlier wave may have moved on to a newer change since. So a change that was
 * reverted while the first wave was not ready on it must never reach the second.
 */
function misdelivered(history: History, workload: string, earlier: string[]): Violation[] {
  const { changes } = history;
  let reached = -1;
  return to(workload, history).flatMap(({ image, receivedAt }): Violation[] => {
    const finished = changes.findLastIndex(({ endedAt = Infinity }) => endedAt < receivedAt);
    const after = Math.max(reached, finished);
    const index = changes.findIndex((change, i) => i > after && change.image === image && change.at <= receivedAt);
    const event = `${workload} received ${image} at ${time(receivedAt)}`;
    if (index < 0) return [{ kind: 'resurrected', message: `${event}, when no change asked for that any more` }];
    reached = index;
    const vouches = ({ image: ran, readyAt = Infinity, endedAt = Infinity }: Delivery) =>
      ran === image && readyAt <= receivedAt && endedAt > changes[index]!.at;
    return earlier
      .filter((other) => !to(other, history).some(vouches))
      .map((other) => ({ kind: 'order', message: `${event}, before ${other} was ready on it` }));
  });
}

/** A workload is updating from receiving any image until it is ready on it or receives another. */
function overruns(history: History, { workloads, maxUpdate = Infinity }: History['waves'][number]): Violation[] {
  const deliveries = workloads.flatMap((workload) => to(workload, history));
  return deliveries.flatMap(({ receivedAt: at }): Violation[] => {
    const updating = deliveries.filter(
      (each) => each.receivedAt <= at && at < (each.readyAt ?? each.endedAt ?? Infinity),
    );
    const names = updating.map(({ name, image }) => `${name} (${image})`).join(', ');
    return updating.length > maxUpdate ? [{ kind: 'maxUpdate', message: `${names} were updating at ${time(at)}` }] : [];
  });
}

/** The workloads that are not ready on the last change. */
export function behind(history: History): string[] {
  const wanted = history.changes.at(-1)?.image;
  return history.waves
    .flatMap(({ workloads }) => workloads)
    .filter((workload) => {
      const last = to(workload, history).at(-1);
      return last?.image !== wanted || last?.readyAt === undefined;
    });
}

/** Judges a rollout that has had time to end, from its Deployments alone. */
export function violationsOf(history: History): Violation[] {
  const { waves, changes } = history;
  return [
    ...waves.flatMap((wave, index) => {
      const earlier = waves.slice(0, index).flatMap(({ workloads }) => workloads);
      return [...wave.workloads.flatMap((each) => misdelivered(history, each, earlier)), ...overruns(history, wave)];
    }),
    ...behind(history).map((workload): Violation => ({
      kind: 'lost',
      message: `${workload} did not end up ready on ${changes.at(-1)?.image}`,
    })),
  ];
}
