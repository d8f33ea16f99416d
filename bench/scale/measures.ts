import { setTimeout as sleep } from 'node:timers/promises';
import { countByUser, readWrites } from '../../lab/audit.js';
import { labCommands } from '../../lab/commands.js';
import { eventually } from '../../lab/wait.js';
import { median, percentile, seconds } from '../../lab/figures.js';
import { inParallel, SHARED_LAB } from '../../lab/session.js';
import { meterCpu, residentMemory } from '../usage.js';
import type { ScaleFleet } from './fleet.js';
import { timestamp } from './objects.js';
import { admissionBuckets, between, postAtRate, reviewer } from './reviews.js';

const REVIEWS_PER_SECOND = 500;
const LOAD_SECONDS = 8;
const STATUS_WRITES = 100;
const POLLS = 900;
/** A whole period of Wavegate's watches, which it renews every ten seconds. */
const REST_MS = 10_000;

type Row = [measure: string, result: string];
type Measure = (fleet: ScaleFleet, options: { rollouts: number }) => Promise<Row[]>;

const spread = (samples: number[]) =>
  `p50 ${median(samples).toFixed(1)} ms, p99 ${percentile(samples, 99).toFixed(1)} ms, ` +
  `most ${Math.max(...samples).toFixed(1)} ms (${samples.length} samples)`;

const latency: Measure = async (fleet, { rollouts }) => {
  const { lab } = fleet.session;
  const cpuSince = await meterCpu(lab);
  const [samples, memory]: [number[], number[]] = [[], []];
  for (let nth = 0; nth < rollouts; nth++) {
    samples.push(...(await fleet.roll(fleet.layout.touched(nth))));
    memory.push((await residentMemory(lab)).now);
  }
  const cpu = ((await cpuSince())['wavegate-0']! * 1000) / (samples.length + rollouts);
  return [
    ['last member Ready to first release accepted', spread(samples)],
    ["Wavegate's CPU per member changed", `${cpu.toFixed(1)} ms`],
    ['resident MB after each rollout', memory.map(Math.round).join(' ')],
  ];
};

const admission: Measure = async (fleet) => {
  const { lab } = fleet.session;
  const post = await reviewer(lab, fleet.layout.bystander[0]!.name);
  // The API server keeps its connections, so opening these is not measured.
  await postAtRate(post, REVIEWS_PER_SECOND, REVIEWS_PER_SECOND);
  const before = await admissionBuckets(lab);
  let loaded = true;
  const load = postAtRate(post, REVIEWS_PER_SECOND, REVIEWS_PER_SECOND * LOAD_SECONDS).finally(() => (loaded = false));
  const rolling = async () => {
    for (let nth = 0; loaded; nth++) await fleet.roll(fleet.layout.touched(nth));
  };
  const [{ rate, times }] = await Promise.all([load, rolling()]);
  const { count, bound } = between(before, await admissionBuckets(lab));
  const result = `p50 <= ${bound(50)} ms, p99 <= ${bound(99)} ms (${count} reviews, ${rate.toFixed(0)} a second)`;
  return [
    ['admission in the server, while rollouts run', result],
    ['the same at the client', spread(times)],
  ];
};

const statusWrites: Measure = async (fleet) => {
  const { lab } = fleet.session;
  const members = fleet.layout.touched(0);
  const { changes, letGo } = await fleet.begin(members);
  const targets = [...members, ...fleet.layout.bystander];
  const writes = Array.from({ length: STATUS_WRITES }, (_, i) => ({ i, name: targets[i % targets.length]!.name }));
  const before = await admissionBuckets(lab);
  await inParallel(writes, 4, ({ i, name }) =>
    lab.api.patch('Application', name, { status: { reconciledAt: timestamp(), summary: { images: [`web:${i}`] } } }),
  );
  const { count } = between(before, await admissionBuckets(lab));
  letGo();
  await fleet.finish(changes[0]!);
  return [['status-only writes that reach the webhook', `${count} of ${STATUS_WRITES}, to members held and not`]];
};

/** Argo CD polls every Application every few minutes, which is most of what a watch on a large fleet hears. */
const polls: Measure = async (fleet) => {
  const { lab } = fleet.session;
  const { members } = fleet.layout;
  const { changes, letGo } = await fleet.begin(fleet.layout.touched(0));
  const cpuSince = await meterCpu(lab);
  await inParallel(members.slice(-POLLS), 1, ({ name }) =>
    lab.api.patch('Application', name, { status: { reconciledAt: timestamp() } }),
  );
  const cpu = ((await cpuSince())['wavegate-0']! * 1000) / Math.min(POLLS, members.length);
  letGo();
  await fleet.finish(changes[0]!);
  return [["Wavegate's CPU per poll of a member", `${cpu.toFixed(2)} ms`]];
};

/** A change to every member, which takes minutes at 10,000. */
const whole: Measure = async (fleet) => {
  const { lab } = fleet.session;
  const { members } = fleet.layout;
  const cpuSince = await meterCpu(lab);
  const { changes, letGo } = await fleet.begin(members);
  const began = performance.now();
  letGo();
  const samples = await fleet.finish(changes[0]!);
  const cpu = ((await cpuSince())['wavegate-0']! * 1000) / members.length;
  return [
    [`all ${members.length} held, then Ready in`, seconds(performance.now() - began)],
    ['  Ready to release', spread(samples)],
    ["  Wavegate's CPU per member", `${cpu.toFixed(1)} ms`],
    ['  resident memory', `at most ${(await residentMemory(lab)).peak.toFixed(0)} MB`],
  ];
};

const fairness: Measure = async (fleet) => {
  const { crowd, bystander } = fleet.layout;
  const alone = await fleet.roll(bystander);
  const { changes, letGo } = await fleet.begin(crowd, bystander);
  const began = performance.now();
  letGo();
  const [beside] = await Promise.all(changes.toReversed().map((change) => fleet.finish(change)));
  return [
    ['a small rollout alone, Ready to release', spread(alone)],
    [`the same while ${crowd.length} others are released`, spread(beside!)],
    [`those ${crowd.length} released and Ready in`, seconds(performance.now() - began)],
  ];
};

const commands: Measure = async (fleet) => {
  const { wavegate } = labCommands(fleet.session.lab, { signal: fleet.session.signal });
  const members = fleet.layout.touched(0);
  const { name, rollout } = members.at(-1)!;
  const { changes, letGo } = await fleet.begin(members);
  const lines = {
    '--help': ['--help'],
    status: ['status'],
    'status ROLLOUT': ['status', rollout],
    'why APP': ['why', name],
    'diff ROLLOUT': ['diff', rollout],
  };
  const rows: Row[] = [];
  for (const [title, args] of Object.entries(lines)) {
    const times: number[] = [];
    let problem = '';
    // One run says enough about a slow command.
    while (times.length < 3 && !(times[0]! > 2000)) {
      const began = performance.now();
      const { stderr, stdout } = await wavegate(args);
      times.push(performance.now() - began);
      if (!stdout) problem = `FAILED: ${stderr.trim()}`;
    }
    rows.push([`wavegate ${title}`, problem || `${seconds(median(times), 2)} (median of ${times.length})`]);
  }
  letGo();
  await fleet.finish(changes[0]!);
  return rows;
};

const rest: Measure = async ({ session: { lab, id } }) => {
  await sleep(2000);
  const [since, cpuSince] = [Date.now(), await meterCpu(lab)];
  await sleep(REST_MS);
  const share = ((await cpuSince())['wavegate-0']! * 1000) / REST_MS;
  const writes = countByUser(await readWrites(lab.dir, { name: id, since })).wavegate ?? 0;
  const { now, peak } = await residentMemory(lab);
  return [
    [
      `at rest for ${seconds(REST_MS, 0)}`,
      `${writes} writes besides its Lease, ${(share * 100).toFixed(1)}% of a core`,
    ],
    ['resident memory', `${now.toFixed(0)} MB, at most ${peak.toFixed(0)} MB since it started`],
  ];
};

const coldStart: Measure = async (fleet) => {
  if (SHARED_LAB) return [['cold start', 'left out: it would stop the Wavegate of a shared lab']];
  const { lab, signal } = fleet.session;
  const members = fleet.layout.touched(0).slice(0, 2);
  const post = await reviewer(lab, fleet.layout.bystander[0]!.name);
  const { changes, letGo } = await fleet.begin(members);
  const { tag } = changes[0]!;
  await lab.control.stop('wavegate-0');
  letGo();
  await fleet.standIn.until('readyAt', tag, members.slice(0, 1));

  const began = performance.now();
  await lab.control.start('wavegate-0', { wait: false });
  await eventually(post, { interval: 20, signal });
  const answering = performance.now() - began;
  const answers: number[] = [];
  const second = () => fleet.standIn.progress.get(members[1]!.name);
  do {
    const asked = performance.now();
    await post();
    answers.push(performance.now() - asked);
    await sleep(20);
  } while (second()?.tag !== tag && performance.now() - began < 120_000);
  await fleet.finish(changes[0]!);
  return [
    ['cold start to first release', seconds(second()!.releasedAt - began)],
    ['admission meanwhile, at the client', `from ${seconds(answering)} on with no failure; ${spread(answers)}`],
    ['resident memory in a cold start', `at most ${(await residentMemory(lab)).peak.toFixed(0)} MB`],
  ];
};

/** In the order in which they run. The cold start is last, as it ends the process whose memory the others follow. */
export const MEASURES = {
  latency,
  admission,
  'status-writes': statusWrites,
  polls,
  fairness,
  commands,
  rest,
  whole,
  'cold-start': coldStart,
};
