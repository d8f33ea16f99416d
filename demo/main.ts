// `npm start`: the example fleet in a lab, with a good change and then a bad one.
import { Command } from 'commander';
import { once } from 'node:events';
import { relative } from 'node:path';
import { main, withLab, type Session } from '../lab/session.js';
import { MEMBERS } from '../examples/fleet/fleet.js';
import { accessInstructions } from '../lab/commands.js';
import { WAVEGATE_CLI } from '../lab/wavegate.js';
import { heading } from './screen.js';
import { removeExample, ROLLOUT, tellStory } from './story.js';

/** Slow enough to follow each wave by eye. */
const READY_DELAY_MS = 2000;

const { keep } = new Command('npm start --')
  .description('Roll a good change and a bad one through the example fleet, with a real API server and Argo CD')
  .option('--keep', 'leave the lab up until Ctrl-C')
  .parse()
  .opts<{ keep?: boolean }>();

async function demo(session: Session): Promise<void> {
  console.log('Kubernetes and Argo CD are real. No container runs: a stand-in kubelet reports on the Deployments.');
  const repo = await tellStory(session);
  if (!keep) return console.log('\nRun `npm start -- --keep` to look around afterwards.');

  const wavegate = `node ${relative(process.cwd(), WAVEGATE_CLI)}`;
  heading('The lab stays up until Ctrl-C. In another terminal:');
  console.log(await accessInstructions(session.lab));
  console.log(`The Git repository is ${repo.dir}. With that KUBECONFIG, try:`);
  for (const command of ['dashboard', `status ${ROLLOUT}`, `why ${MEMBERS.at(-1)!.name}`, `rollback ${ROLLOUT}`])
    console.log(`  ${wavegate} ${command}`);
  await once(session.signal, 'abort');
}

await main(() => withLab({ replicas: 0, readyDelay: READY_DELAY_MS }, demo, removeExample));
