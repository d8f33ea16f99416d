/** The name of the cluster that Argo CD runs in. */
export const HOME_CLUSTER = 'in-cluster';

/** One spec that one Deployment received. Times are readings of `now()` in the process that owns the lab. */
export interface Delivery {
  cluster: string;
  namespace: string;
  name: string;
  /** Of the first container. */
  image: string;
  replicas: number;
  receivedAt: number;
  /** When it first became ready on this spec. */
  readyAt?: number;
  /** When another spec replaced it, or the Deployment was deleted. */
  endedAt?: number;
  deletedAt?: number;
  state: 'progressing' | 'ready' | 'degraded';
}

/** Milliseconds since the epoch, on a clock that never goes back. */
export const now = (): number => performance.timeOrigin + performance.now();

/** A workload is named by its Deployment: `web`, or `edge/web` in a cluster called `edge`. */
export function workloadOf({ cluster, name }: Delivery): string {
  return cluster === HOME_CLUSTER ? name : `${cluster}/${name}`;
}

/** Each case of a workload receiving the image before a workload of an earlier wave was ready on it. */
export function orderViolations(journal: Delivery[], image: string, waves: string[][]): string[] {
  const byWorkload = new Map<string, { receivedAt: number; readyAt?: number }>();
  for (const delivery of journal.filter((each) => each.image === image)) {
    const first = byWorkload.get(workloadOf(delivery)) ?? delivery;
    byWorkload.set(workloadOf(delivery), { receivedAt: first.receivedAt, readyAt: first.readyAt ?? delivery.readyAt });
  }
  return waves.flatMap((wave, index) => {
    const before = waves.slice(0, index).flat();
    return wave.flatMap((later) => {
      const receivedAt = byWorkload.get(later)?.receivedAt;
      if (receivedAt === undefined) return [];
      return before
        .filter((earlier) => (byWorkload.get(earlier)?.readyAt ?? Infinity) > receivedAt)
        .map((earlier) => `${later} received ${image} before ${earlier} was ready on it`);
    });
  });
}

/** The most workloads that had received the image and were not yet ready on it, at any one time. */
export function maxInFlight(journal: Delivery[], image: string): number {
  const steps = journal
    .filter((delivery) => delivery.image === image)
    .flatMap(({ receivedAt, readyAt, endedAt }) => [
      { at: receivedAt, change: 1 },
      { at: readyAt ?? endedAt ?? Number.MAX_VALUE, change: -1 },
    ])
    .sort((a, b) => a.at - b.at || a.change - b.change);
  let inFlight = 0;
  return steps.reduce((most, { change }) => Math.max(most, (inFlight += change)), 0);
}
