import type { Session } from '../../lab/session.js';
import type { History, Violation } from './checker.js';
import { inflictFaults } from './faults.js';
import { Random } from './random.js';
import { proxiedReplica } from './replicas.js';
import { Subject, WRITERS } from './subject.js';

/** For a rollout to end once the faults have. Argo CD's own retries back off for up to 80 s. */
const END_WITHIN_MS = 120_000;

export interface ChaosOptions {
  /** Fixes the faults and the changes. How they interleave is still up to the machine. */
  seed: string;
  faults: number;
  log: (line: string) => void;
}

export interface Outcome {
  faults: Record<string, number>;
  /** Watches that the API server ended with 410 Gone. */
  gone: number;
  histories: History[];
  violations: Violation[];
}

/** Runs rollouts under faults with two replicas, and then puts the lab's usual Wavegate back. */
export async function runChaos(session: Session, { seed, faults: count, log }: ChaosOptions): Promise<Outcome> {
  const { control } = session.lab;
  const replicas = await Promise.all(['wavegate-0', 'wavegate-1'].map((name) => proxiedReplica(session, name)));
  const calm = new AbortController();
  try {
    await control.stop('wavegate');
    await Promise.all(replicas.map((replica) => replica.start()));
    const subjects = await Promise.all(
      WRITERS.map((writer) => Subject.create(session, writer, new Random(`${seed} ${writer}`), log)),
    );
    await Promise.all(subjects.map((subject) => subject.untilEnded(END_WITHIN_MS)));

    const [faults] = await Promise.all([
      inflictFaults(session, replicas, { random: new Random(seed), count, log }).finally(() => calm.abort()),
      ...subjects.map((subject) => subject.keepChanging(calm.signal)),
    ]);
    log('the faults are over');
    const violations = (await Promise.all(subjects.map((subject) => subject.judge(END_WITHIN_MS)))).flat();
    const histories = await Promise.all(subjects.map((subject) => subject.history()));
    return { faults, violations, histories, gone: replicas.reduce((sum, { proxy }) => sum + proxy.gone, 0) };
  } finally {
    calm.abort();
    await control.stop('wavegate');
    for (const { proxy } of replicas) proxy.close();
    await control.start('wavegate');
  }
}
