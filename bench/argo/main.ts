// `npm run bench`: one change through real Argo CD with Wavegate, with RollingSync and with no gate.
import { Command, Option } from 'commander';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { integer, list } from '../../cli/flag-values.js';
import { GitRepo } from '../../lab/git-repo.js';
import { hardware, seconds } from '../../lab/figures.js';
import { main, withLab, type Session } from '../../lab/session.js';
import { profiled } from '../usage.js';
import { BenchFleet, SCENARIOS, WAYS, type Scenario } from './fleet.js';
import { measure, type Run } from './measure.js';
import { Observer } from './observer.js';
import { describeRun, summarise } from './report.js';

const program = new Command('npm run bench --')
  .description('Time one rollout in four waves through real Argo CD, three ways')
  .option('--size <count>', 'Applications', integer(4, 10_000), 30)
  .option('--repeats <count>', 'rollouts for each way', integer(1, 20), 1)
  .option('--ways <names>', `some of ${WAYS.join(',')} (default: all)`, list)
  .addOption(new Option('--scenario <name>', 'the kind of change').choices(SCENARIOS).default('spec'))
  .option(
    '--tuned',
    "use the tests' settings for Argo CD (no rate limit, TLS or info logs) in place of its own defaults",
  )
  .option(
    '--own-settings',
    "enable Argo CD's progressive syncs only for RollingSync, which needs them, and not for all three",
  )
  .option('--profile <folder>', 'write a V8 CPU profile of Wavegate there; this restarts it')
  .option('--dir <folder>', "keep the lab's logs there")
  .parse();
const options = program.opts<{
  size: number;
  repeats: number;
  ways?: string[];
  scenario: Scenario;
  tuned?: boolean;
  ownSettings?: boolean;
  profile?: string;
  dir?: string;
}>();
const { size, repeats, scenario, profile, ownSettings } = options;

// RollingSync is a part of ApplicationSets, so it cannot order a parent's children.
const possible = WAYS.filter((way) => way !== 'rollingsync' || scenario !== 'app-of-apps');
const ways = possible.filter((way) => options.ways?.includes(way) ?? true);
if (ways.length === 0 || ways.length < new Set(options.ways).size)
  program.error(`error: for this scenario, --ways takes some of ${possible.join(',')}`);

async function benchmark(session: Session): Promise<void> {
  const { lab, dir } = session;
  const repos = { workloads: await GitRepo.create(join(dir, 'a')), children: await GitRepo.create(join(dir, 'b')) };
  const fleet = new BenchFleet(session, repos, scenario, size);
  const observer = new Observer(session, fleet);
  const timeout = 120_000 + size * 5000;
  console.log(
    `${size} Applications in four waves, scenario ${scenario}. Argo CD ${lab.argocd?.version} (${options.tuned ? 'tuned' : 'stock'}), ${hardware()}.`,
  );
  console.log(`Progressive syncs are on for ${ownSettings ? 'RollingSync alone' : 'all ways'}.`);
  console.log('A stand-in kubelet makes each workload ready 300 ms after it changes.');

  async function setUp(step: string, act: () => Promise<void>): Promise<void> {
    const began = performance.now();
    await act();
    await observer.untilAtRest(timeout);
    console.log(`  (${step}: ${seconds(performance.now() - began)})`);
  }

  let progressiveSyncs = true;
  async function setProgressiveSyncs(on: boolean): Promise<void> {
    if (!ownSettings || on === progressiveSyncs) return;
    const env = { ARGOCD_APPLICATIONSET_CONTROLLER_ENABLE_PROGRESSIVE_SYNCS: String((progressiveSyncs = on)) };
    await setUp(`switch progressive syncs ${on ? 'on' : 'off'}`, async () => {
      await lab.control.restart('appset', { env });
      // Its first pass over the set must not be timed.
      await sleep(2000 + size * 20);
    });
  }

  await setUp('first deployment', () => fleet.deploy());
  if (profile) await lab.control.restart('wavegate-0', await profiled(profile, `${scenario}-${size}`));

  const runs: Run[] = [];
  for (let repeat = 0; repeat < repeats; repeat++) {
    // Objects grow with their history, so every other repeat goes backwards.
    for (const way of repeat % 2 ? ways.toReversed() : ways) {
      // Going from one gate straight to the other would be a gated change itself.
      for (const next of fleet.way === way ? [] : (['ungated', way] as const)) {
        if (next === 'rollingsync') await setProgressiveSyncs(true);
        if (fleet.way !== next) await setUp(`switch to ${next}`, () => fleet.switchTo(next));
      }
      if (way !== 'rollingsync') await setProgressiveSyncs(false);
      const run = await measure(session, fleet, observer, { image: `web:v${runs.length + 1}`, timeout });
      runs.push(run);
      console.log(describeRun(run));
    }
  }
  if (profile) await lab.control.restart('wavegate-0');
  console.log(`\n${summarise(runs)}`);

  const gated = runs.filter(({ way }) => way === 'wavegate');
  if (gated.some(({ early }) => early > 0)) throw new Error('Wavegate let workloads go out of order');
  if (gated.some(({ inFlight }) => inFlight > (fleet.maxUpdate ?? size))) throw new Error('Wavegate overran maxUpdate');
  if (scenario !== 'empty-commit' || gated.length === 0) return;
  const writes = gated.reduce((sum, { requests }) => sum + (requests.wavegate ?? 0), 0);
  console.log(`Wavegate's writes for empty commits: ${writes}`);
  if (writes > 0) throw new Error('an empty commit must cause no write by Wavegate');
}

await main(() => withLab({ audit: true, dir: options.dir, argocd: { stock: !options.tuned } }, benchmark));
