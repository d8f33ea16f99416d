import { countByUser, readWrites } from '../../lab/audit.js';
import { maxInFlight, type Delivery } from '../../lab/journal.js';
import { eventually } from '../../lab/wait.js';
import type { Session } from '../../lab/session.js';
import { meterCpu } from '../usage.js';
import type { BenchFleet, Way } from './fleet.js';
import type { Observer } from './observer.js';

export interface Run {
  way: Way;
  /** From telling Argo CD of the change until the last workload is ready. For an empty commit, until all have seen it. */
  milliseconds: number;
  /** When each wave's first workload received the change and its last was ready, from the same start. */
  waves: { from: number; to: number }[];
  /** Workloads that received the change before an earlier wave was ready on it. */
  early: number;
  /** The most workloads that were updating at once. */
  inFlight: number;
  /** Stored changes per Application. This and the rest count until the fleet is at rest again. */
  writes: number;
  /** Write requests by user, to Applications and the WaveRollout, also those that changed nothing. */
  requests: Record<string, number>;
  cpu: Record<string, number>;
}

/** Rolls one change through the fleet in the way that it is under. */
export async function measure(
  { lab, id, signal }: Session,
  fleet: BenchFleet,
  observer: Observer,
  { image, timeout }: { image: string; timeout: number },
): Promise<Run> {
  const announce = await fleet.prepareChange(image);
  const empty = fleet.scenario === 'empty-commit';
  const size = fleet.members.length;
  const cpuSince = await meterCpu(lab);
  const [writesBefore, since, began, start] = [observer.writes, Date.now(), performance.now(), await lab.control.now()];
  await announce();

  const delivered = async () => {
    const deliveries = (await lab.control.journal(id)).filter((each) => each.image === image);
    const ready = deliveries.filter(({ readyAt }) => readyAt).length;
    if (ready < size) throw new Error(`only ${ready} of ${size} workloads became ready under ${fleet.way}`);
    return deliveries;
  };
  const deliveries = empty ? [] : await eventually(delivered, { timeout, interval: 500, signal });
  await observer.untilAtRest(timeout);
  const cpu = await cpuSince();

  const waves = empty ? [] : fleet.waves.map((names) => deliveriesTo(names, deliveries));
  const spans = waves.map((wave) => ({
    from: Math.min(...wave.map(({ receivedAt }) => receivedAt)) - start,
    to: Math.max(...wave.map(({ readyAt }) => readyAt!)) - start,
  }));
  const readyBefore = (index: number) => start + Math.max(...spans.slice(0, index).map(({ to }) => to));
  return {
    way: fleet.way,
    milliseconds: empty ? observer.activeAt - began : readyBefore(spans.length) - start,
    waves: spans,
    early: waves.flatMap((wave, index) => wave.filter(({ receivedAt }) => receivedAt < readyBefore(index))).length,
    inFlight: maxInFlight(deliveries, image),
    writes: (observer.writes - writesBefore) / size,
    requests: countByUser(await readWrites(lab.dir, { name: id, since })),
    cpu,
  };
}

function deliveriesTo(workloads: string[], deliveries: Delivery[]): Delivery[] {
  const names = new Set(workloads);
  return deliveries.filter(({ name }) => names.has(name));
}
