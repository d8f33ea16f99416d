// `npm run chaos`: rollouts through real Argo CD while replicas, the network and the control plane fail.
import { Command } from 'commander';
import { randomInt } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { seconds, table } from '../../lab/figures.js';
import { main, withLab, type Session } from '../../lab/session.js';
import { integer } from '../../cli/flag-values.js';
import { runChaos } from './chaos.js';
import { beyondFirstWave } from './checker.js';

const { seed, faults, dir, verbose } = new Command('npm run chaos --')
  .description('Run rollouts under faults, and check their promises from the Deployments')
  .option('--seed <text>', 'fixes the faults and the changes', String(randomInt(1e9)))
  .option('--faults <count>', 'how many faults', integer(1, 10_000), 200)
  .option('--dir <folder>', "keep the lab's logs there, and each rollout's changes and deliveries in histories.json")
  .option('--verbose', 'print each fault and change')
  .parse()
  .opts<{ seed: string; faults: number; dir?: string; verbose?: boolean }>();

function log(line: string): void {
  if (verbose ?? /^fault \d+0:/.test(line)) console.log(`${new Date().toISOString()} ${line}`);
}

async function chaos(session: Session): Promise<void> {
  const began = performance.now();
  const { faults: counts, gone, histories, violations } = await runChaos(session, { seed, faults, log });
  if (dir) await writeFile(join(session.lab.dir, 'histories.json'), JSON.stringify(histories, null, 2));
  const changes = histories.flatMap((history) => history.changes.slice(1));
  const rows = [
    ...Object.entries(counts).sort(([a], [b]) => a.localeCompare(b)),
    ['watches answered with 410', gone],
    ['changes and reverts written', changes.length],
    ['of which left to finish, and did', changes.filter(({ endedAt }) => endedAt).length],
    ['deliveries beyond a first wave', histories.flatMap(beyondFirstWave).length],
  ];
  console.log(`\n${table(rows.map((row) => row.map(String)))}\n`);
  for (const { kind, message } of violations) console.log(`${kind}: ${message}`);
  console.log(
    `Seed ${seed}: ${faults} faults in ${seconds(performance.now() - began, 0)}, ${violations.length} violations.`,
  );
  if (violations.length > 0) process.exitCode = 1;
}

console.log(`Seed ${seed}`);
await main(() => withLab({ dir, audit: dir !== undefined }, chaos));
