import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { RolloutObject } from '../api/rollout-status.js';
import { refresh, SHARED_LAB, type Session } from '../lab/session.js';
import { exampleFleet, IMAGE, MEMBERS } from '../examples/fleet/fleet.js';
import type { Kind } from '../lab/api.js';
import type { Lab } from '../lab/attach.js';
import { labCommands } from '../lab/commands.js';
import { GitRepo } from '../lab/git-repo.js';
import { orderViolations, type Delivery } from '../lab/journal.js';
import { eventually } from '../lab/wait.js';
import { heading, Screen } from './screen.js';

export const ROLLOUT = 'web';
const NAMES = MEMBERS.map(({ name }) => name);
const WAVES = [...new Set(MEMBERS.map(({ wave }) => wave))].map((wave) =>
  MEMBERS.filter((member) => member.wave === wave).map(({ name }) => name),
);
/** The stand-in kubelet fails any tag that contains `bad`. */
const TAGS = { first: '1.0', good: '1.1', bad: '1.2-bad' };
/** How long the halted rollout is watched for a leak. */
const WATCH_HALT_MS = 4000;

/** The example fleet from its first deployment to a halted change. Throws if the Deployments show anything wrong. */
export async function tellStory({ lab, dir, signal }: Session): Promise<GitRepo> {
  const repo = await GitRepo.create(join(dir, 'gitops'));
  const outdir = join(repo.dir, 'dist');
  const install = SHARED_LAB ? false : { url: lab.webhookUrl };
  const since = await lab.control.now();
  const journal = async () =>
    (await lab.control.journal()).filter(
      ({ namespace, receivedAt }) => NAMES.includes(namespace) && receivedAt > since,
    );

  async function commit(tag: string): Promise<void> {
    exampleFleet({ repoURL: repo.url, outdir, tag, install }).synth();
    const revision = await repo.commit({}, `Run web ${tag}`);
    console.log(`Synthesised examples/fleet with tag ${tag}, and committed it as ${revision.slice(0, 7)}.`);
  }

  /** Last wave first, which is the worst order in which Argo CD could hear of a commit. */
  async function push(tag: string): Promise<void> {
    await commit(tag);
    for (const name of NAMES.toReversed()) await refresh(lab, name);
  }

  /** Shows the rollout until it is in a phase and the Deployments are as they should then be. */
  async function follow(tag: string, phase: string, arrived: (deliveries: Delivery[]) => boolean): Promise<void> {
    const screen = new Screen();
    const look = async () => {
      const [rollout, all] = [await lab.api.find<RolloutObject>('WaveRollout', ROLLOUT), await journal()];
      screen.show(rollout, all);
      if (rollout?.status?.phase !== phase || !arrived(all.filter(({ image }) => image === `${IMAGE}:${tag}`)))
        throw new Error(`${tag} did not end as ${phase}: ${rollout?.status?.message ?? 'the rollout has no status'}`);
    };
    await eventually(look, { timeout: 90_000, interval: 200, signal }).finally(() => screen.done());
  }

  async function judgeOrder(tag: string): Promise<void> {
    const violations = orderViolations(await journal(), `${IMAGE}:${tag}`, WAVES);
    if (violations.length > 0) throw new Error(`the order was wrong:\n${violations.join('\n')}`);
  }

  async function followToEnd(tag: string): Promise<void> {
    await follow(tag, 'Complete', (all) => NAMES.every((name) => all.some((one) => one.name === name && one.readyAt)));
    await judgeOrder(tag);
    console.log(`\nThe Deployments confirm it: none got ${tag} before every earlier wave was ready on it.`);
  }

  heading('1. One apply bootstraps Wavegate and the fleet');
  await commit(TAGS.first);
  // The lab runs no pods. This process stands in for Wavegate's, and waits for Argo CD to apply its RBAC and webhook.
  await lab.control.start('wavegate-0', { wait: false });
  console.log('$ kubectl apply -f dist/fleet.k8s.yaml');
  const applied = await labCommands(lab).kubectl(['apply', '-f', join(outdir, 'fleet.k8s.yaml')]);
  if (applied.code !== 0) throw new Error(applied.stderr);
  process.stdout.write(applied.stdout);
  await followToEnd(TAGS.first);

  heading('2. A good change goes wave by wave');
  await push(TAGS.good);
  await followToEnd(TAGS.good);

  heading('3. A bad change stops in the first wave');
  await push(TAGS.bad);
  await follow(TAGS.bad, 'Halted', (all) => all.some(({ state }) => state === 'degraded'));
  await sleep(WATCH_HALT_MS, undefined, { signal });
  await judgeOrder(TAGS.bad);
  console.log(`\nThe Deployments confirm it: only ${WAVES[0]!.join(', ')} got ${TAGS.bad}. The rest run ${TAGS.good}.`);
  return repo;
}

/** For a lab that outlives the demo. Owners go first, or they would make their children again. */
export async function removeExample({ api }: Lab): Promise<void> {
  const owners: [Kind, string][] = [
    ['Application', 'fleet'],
    ['Application', 'web-apps'],
    ['ApplicationSet', 'web-prod'],
    ['WaveRollout', ROLLOUT],
  ];
  for (const [kind, name] of [...owners, ...NAMES.map((name): [Kind, string] => ['Application', name])]) {
    await api.delete(kind, name);
    await eventually(async () => {
      if (await api.find(kind, name)) throw new Error(`${name} is still there`);
    });
  }
  for (const name of NAMES) await api.delete('Namespace', name);
}
