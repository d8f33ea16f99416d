// `npm run bench`: one change through real Argo CD with Wavegate, with RollingSync and with no gate.
import { Command, Option } from 'commander';
import { join } from 'node:path';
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
    '--no-progressive-syncs',
    "leave Argo CD's progressive syncs off, as they are by default; this rules out RollingSync",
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
  progressiveSyncs: boolean;
  profile?: string;
  dir?: string;
}>();
const { size, repeats, scenario, profile, progressiveSyncs } = options;

// RollingSync is a part of ApplicationSets, so it cannot order a parent's children.
const possible = WAYS.filter((way) => way !== 'rollingsync' || (progressiveSyncs && scenario !== 'app-of-apps'));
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
  console.log('A stand-in kubelet makes each workload ready 300 ms after it changes.');

  async function setUp(step: string, act: () => Promise<void>): Promise<void> {
    const began = performance.now();
    await act();
    await observer.untilAtRest(timeout);
    console.log(`  (${step}: ${seconds(performance.now() - began)})`);
  }

  await setUp('first deployment', () => fleet.deploy());
  if (profile) await lab.control.restart('wavegate-0', await profiled(profile, `${scenario}-${size}`));

  const runs: Run[] = [];
  for (let repeat = 0; repeat < repeats; repeat++) {
    // Objects grow with their history, so every other repeat goes backwards.
    for (const way of repeat % 2 ? ways.toReversed() : ways) {
      // Going from one gate straight to the other would be a gated change itself.
      for (const next of fleet.way === way ? [] : (['ungated', way] as const))
        if (fleet.way !== next) await setUp(`switch to ${next}`, () => fleet.switchTo(next));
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

const env = { ARGOCD_APPLICATIONSET_CONTROLLER_ENABLE_PROGRESSIVE_SYNCS: String(progressiveSyncs) };
await main(() => withLab({ audit: true, dir: options.dir, argocd: { stock: !options.tuned, env } }, benchmark));
