// `npm run bench:failover`: how long a rollout waits when its leader is stopped or killed.
import { setTimeout as sleep } from 'node:timers/promises';
import { HOLD_ANNOTATION } from '../api/names.js';
import { hardware, median, seconds, table } from '../lab/figures.js';
import { main, withLab, type Session } from '../lab/session.js';
import { metric, PAIR } from '../test/disruptive/replicas.js';
import { pairApplications, pairSet, rolledOut } from '../test/support/fleets.js';
import { beginStory, type Story } from '../test/support/story.js';

const REPEATS = 5;
/** The install's. Admission goes on meanwhile, as a Service would still route to the pod. */
const ARGS = ['--shutdown-delay=5s'];
const SIGNALS = [undefined, 'SIGTERM', 'SIGKILL'] as const;

const WRITERS: Record<string, (t: Story, image: string) => Promise<unknown>> = {
  direct: (t, image) => t.apply(...pairApplications(t, { image })),
  ApplicationSet: (t, image) => t.apply(pairSet(t, image)),
  async parent(t, image) {
    await t.commitChildren('root', pairApplications(t, { image }));
    await t.apply(t.parent('root'));
    await t.refresh('root');
  },
};

/** From the signal, at which the first wave's workload becomes ready, to the second wave's release. */
async function timeRelease(t: Story, signal: NodeJS.Signals | undefined): Promise<number> {
  const leader = (await metric(t, PAIR[0]!, 'wavegate_leader')) ? PAIR[0]! : PAIR[1]!;
  const began = performance.now();
  if (signal) await t.control.signal(leader, signal);
  await t.letGo('b');
  while ((await t.app('a')).metadata.annotations?.[HOLD_ANNOTATION]) await sleep(20);
  const took = performance.now() - began;
  if (signal) await t.control.restart(leader, { args: ARGS });
  return took;
}

async function benchmark({ lab, id, signal: ended }: Session): Promise<void> {
  console.log(`Two replicas with the default Lease timings. Argo CD ${lab.argocd?.version}, ${hardware()}.`);
  await lab.control.stop('wavegate');
  await Promise.all(PAIR.map((name) => lab.control.start(name, { args: ARGS })));
  const rows = [['median, longest', ...SIGNALS.map((signal) => signal ?? 'no signal')]];
  for (const [name, write] of Object.entries(WRITERS)) {
    const t = await beginStory(lab, `${id}-${rows.length}`, ended);
    await t.apply(t.rollout());
    await write(t, 'web:v0');
    await rolledOut(t, 'web:v0');
    const row = [name];
    for (const signal of SIGNALS) {
      const times: number[] = [];
      while (times.length < REPEATS) {
        const image = `web:v${row.length}.${times.length}`;
        await t.stall('b');
        await write(t, image);
        await t.received(image, ['b']);
        // Past `settle`, and at any point between two renewals of the Lease.
        await sleep(3000 + Math.random() * 2000);
        times.push(await timeRelease(t, signal));
        await rolledOut(t, image);
      }
      row.push(`${seconds(median(times), 2)}, ${seconds(Math.max(...times), 2)}`);
    }
    rows.push(row);
  }
  console.log(table(rows));
}

await main(() => withLab({ argocd: { stock: true } }, benchmark));
