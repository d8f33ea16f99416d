// `npm run bench:scale`: Wavegate and a real API server with thousands of Applications, and a stand-in for Argo CD.
import { Command, Option } from 'commander';
import { integer, list } from '../../cli/flag-values.js';
import { hardware, seconds } from '../../lab/figures.js';
import { main, withLab, type Session } from '../../lab/session.js';
import { profiled } from '../usage.js';
import { ScaleFleet } from './fleet.js';
import { layOut, SHAPES, type Shape } from './layout.js';
import { MEASURES } from './measures.js';

const NAMES = Object.keys(MEASURES);

const program = new Command('npm run bench:scale --')
  .description("Measure Wavegate with a large fleet. A stand-in writes Argo CD's status.")
  .option('--size <count>', 'Applications', integer(30, 50_000), 10_000)
  .addOption(new Option('--shape <name>', 'one huge rollout, or many small ones (default: both)').choices(SHAPES))
  .option('--rollouts <count>', 'changes over which latency and memory are followed', integer(1, 200), 20)
  .option('--only <names>', `some of ${NAMES.join(',')} (default: all but whole)`, list)
  .option('--profile <folder>', "write each shape's V8 CPU profile of Wavegate there; this restarts it")
  .option('--dir <folder>', "keep each lab's logs in a folder below this one")
  .parse();
const options = program.opts<{
  size: number;
  shape?: Shape;
  rollouts: number;
  only?: string[];
  profile?: string;
  dir?: string;
}>();
const { size, only = NAMES.filter((name) => name !== 'whole'), profile } = options;
if (only.some((name) => !NAMES.includes(name))) program.error(`error: --only takes some of ${NAMES.join(',')}`);

const print = (measure: string, result: string) => console.log(`${measure.padEnd(46)} ${result}`);

async function benchmark(session: Session, shape: Shape): Promise<void> {
  const { lab, id } = session;
  const layout = layOut(id, shape, size);
  const fleet = new ScaleFleet(session, layout);
  console.log(`\n${layout.members.length} Applications as ${layout.description}.`);
  const began = performance.now();
  await fleet.create();
  const bytes = JSON.stringify(await lab.api.get('Application', layout.members[0]!.name)).length;
  print('created', `in ${seconds(performance.now() - began)}, ${(bytes / 1000).toFixed(1)} kB each`);

  if (profile) await lab.control.restart('wavegate-0', await profiled(profile, `${shape}-${size}`));
  for (const [name, measure] of Object.entries(MEASURES)) {
    if (only.includes(name)) for (const row of await measure(fleet, options)) print(...row);
  }
  if (profile) await lab.control.restart('wavegate-0');
  print('in all', seconds(performance.now() - began, 0));
}

console.log(`A real API server, on ${hardware()}. A STAND-IN writes Argo CD's status, and nothing is deployed.`);
await main(async () => {
  // A new lab is quicker than relabelling every Application.
  for (const shape of options.shape ? [options.shape] : SHAPES) {
    const dir = options.dir && `${options.dir}/${shape}`;
    await withLab({ argocd: false, audit: true, dir, progress: () => {} }, (session) => benchmark(session, shape));
  }
});
