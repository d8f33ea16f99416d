import { setTimeout as sleep } from 'node:timers/promises';
import type { Session } from '../../lab/session.js';
import type { Control } from '../../lab/control.js';
import type { Random } from './random.js';
import type { ProxiedReplica } from './replicas.js';

/** Faults overlap within a burst. The calm after it lets rollouts get on. */
const BURST = 10;
const CALM_MS = 5000;

interface Target {
  control: Control;
  replica: ProxiedReplica;
  /** For faults that last. Some end within the Lease, and some outlast it. */
  milliseconds: number;
}

interface Fault {
  weight: number;
  /** The process that it stops or freezes. Faults on one process take turns. */
  process?: string;
  inflict(target: Target): unknown;
}

const REPLICA = 'replica';

const restartReplica = (weight: number, signal: NodeJS.Signals): Fault => ({
  weight,
  process: REPLICA,
  async inflict({ control, replica }) {
    await control.stop(replica.name, signal);
    await replica.start();
  },
});

const restart = (process: string, signal: NodeJS.Signals): Fault => ({
  weight: 1,
  process,
  async inflict({ control }) {
    await control.stop(process, signal);
    await control.start(process);
  },
});

const FAULTS: Record<string, Fault> = {
  'kill a replica': restartReplica(3, 'SIGKILL'),
  'terminate a replica': restartReplica(2, 'SIGTERM'),
  'freeze a replica': {
    weight: 4,
    process: REPLICA,
    async inflict({ control, replica, milliseconds }) {
      await replica.start();
      await control.signal(replica.name, 'SIGSTOP');
      await sleep(milliseconds);
      await control.signal(replica.name, 'SIGCONT');
    },
  },
  'cut connections': { weight: 4, inflict: ({ replica }) => replica.proxy.cut() },
  'black-hole watches': { weight: 3, inflict: ({ replica }) => replica.proxy.swallowWatches() },
  'delay all traffic': {
    weight: 3,
    inflict: ({ replica, milliseconds }) => sleep(milliseconds).then(replica.proxy.stall()),
  },
  'force 410s': { weight: 3, inflict: ({ replica }) => replica.proxy.expireWatches() },
  // Killed, it could store a workload's readiness without answering, and the journal would have that too late.
  'restart the API server': restart('apiserver', 'SIGTERM'),
  'kill the application controller': restart('controller', 'SIGKILL'),
  'kill the ApplicationSet controller': restart('appset', 'SIGKILL'),
};

export const FAULT_KINDS = Object.keys(FAULTS);

/** Every kind once, so that a short run has them all, and then shuffled packs in which each has its weight. */
function deal(random: Random, count: number): string[] {
  const pack = FAULT_KINDS.flatMap((kind) => Array<string>(FAULTS[kind]!.weight).fill(kind));
  const kinds = random.shuffle(FAULT_KINDS);
  while (kinds.length < count) kinds.push(...random.shuffle(pack));
  return kinds.slice(0, count);
}

/** Inflicts the faults, and returns how many there were of each kind once every process is back. */
export async function inflictFaults(
  { lab: { control }, signal }: Session,
  replicas: ProxiedReplica[],
  { random, count, log }: { random: Random; count: number; log: (line: string) => void },
): Promise<Record<string, number>> {
  const counts: Record<string, number> = {};
  const turns = new Map<string | number, Promise<unknown>>();
  try {
    for (const [index, kind] of deal(random, count).entries()) {
      const fault = FAULTS[kind]!;
      const target = { control, replica: random.pick(replicas), milliseconds: random.between(500, 4500) };
      const key = fault.process === REPLICA ? target.replica.name : (fault.process ?? index);
      const turn = Promise.resolve(turns.get(key)).then(async () => {
        log(`fault ${index + 1}: ${kind} (${typeof key === 'string' ? key : target.replica.name})`);
        await fault.inflict(target);
        counts[kind] = (counts[kind] ?? 0) + 1;
      });
      // A failure is thrown at the end of the burst.
      turn.catch(() => {});
      turns.set(key, turn);
      await sleep(random.between(200, 1600), undefined, { signal });
      if ((index + 1) % BURST > 0 && index + 1 < count) continue;
      await Promise.all(turns.values());
      await Promise.all(replicas.map((replica) => replica.start({ wait: false })));
      if (index + 1 < count) await sleep(CALM_MS, undefined, { signal });
    }
  } finally {
    await Promise.allSettled(turns.values());
  }
  return counts;
}
