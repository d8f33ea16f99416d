import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { HOLD_ANNOTATION, ROLLOUT_LABEL } from '../../api/names.js';
import { refresh, type Session } from '../../lab/session.js';
import { GitRepo } from '../../lab/git-repo.js';
import { eventually } from '../../lab/wait.js';
import { builders, WORKLOAD_FILES } from '../support/builders.js';
import type { Application, WaveRollout } from '../support/objects.js';
import { behind, violationsOf, type Change, type History, type Violation } from './checker.js';
import type { Random } from './random.js';

/** How changes come: as an ApplicationSet's specs, as a parent's specs, or as commits to the members' own source. */
export const WRITERS = ['set', 'parent', 'commit'] as const;
type Writer = (typeof WRITERS)[number];

const WAVES = [{ members: ['a'] }, { members: ['b', 'c'], maxUpdate: 1 }, { members: ['d'] }];
/** How long a writer waits on a rollout before it writes the next change all the same. */
const PATIENCE_MS = 40_000;

/** One small rollout, with its own repository and a writer that keeps changing it. */
export class Subject {
  readonly changes: Change[] = [];
  private readonly waves: History['waves'];
  private readonly members: { name: string; wave: string }[];
  private readonly build: ReturnType<typeof builders>;

  private constructor(
    private readonly session: Session,
    readonly writer: Writer,
    private readonly repos: { workloads: GitRepo; children: GitRepo },
    private readonly random: Random,
    private readonly log: (line: string) => void,
  ) {
    this.waves = WAVES.map(({ members, maxUpdate }) => ({
      workloads: members.map((m) => `${writer}-${m}`),
      maxUpdate,
    }));
    this.members = this.waves.flatMap(({ workloads }, i) => workloads.map((name) => ({ name, wave: `w${i}` })));
    this.build = builders(session.id, repos.workloads.url);
  }

  static async create(session: Session, writer: Writer, random: Random, log: (line: string) => void): Promise<Subject> {
    const repo = (name: string) => GitRepo.create(join(session.dir, writer, name));
    const repos = { workloads: await repo('workloads'), children: await repo('children') };
    await repos.workloads.commit(WORKLOAD_FILES);
    const subject = new Subject(session, writer, repos, random, log);
    const waves = WAVES.map(({ maxUpdate }, i) => ({ name: `w${i}`, maxUpdate }));
    await session.lab.api.apply(subject.build.rollout({ waves }, { name: writer }));
    await subject.write('web:v0');
    return subject;
  }

  /** Writes changes and reverts, some on top of a rollout that is under way, until told to stop. Ends on a good one. */
  async keepChanging(stop: AbortSignal): Promise<void> {
    const { random } = this;
    const good = ['web:v0'];
    const pause = (milliseconds: number) => sleep(milliseconds, undefined, { signal: stop }).catch(() => {});
    for (let nth = 1; !stop.aborted; nth++) {
      const [bad, revert, patient] = [random.between(0, 3) === 0, random.between(0, 2) === 0, random.between(0, 1)];
      if (bad) {
        await this.write(`web:bad${nth}`);
        await pause(random.between(1000, 8000));
      }
      const earlier = good.at(bad ? -1 : -2);
      good.push(earlier && (revert || bad) ? earlier : `web:v${nth}`);
      await this.write(good.at(-1)!);
      const moment = random.between(300, 8000);
      await (patient ? this.untilEnded(PATIENCE_MS, stop).catch(() => {}) : pause(moment));
    }
  }

  /** Waits until every workload is ready on the last change, nothing is held and the rollout says Complete. */
  async untilEnded(timeout: number, signal = this.session.signal): Promise<void> {
    const { api, control } = this.session.lab;
    const name = this.build.name(this.writer);
    const check = async () => {
      const late = behind(await this.history());
      const { status } = await api.get<WaveRollout>('WaveRollout', name);
      const state = `${name} is ${status?.phase} (${status?.message})`;
      if (late.length > 0 || status?.phase !== 'Complete')
        throw new Error(`${state}; behind: ${late.join() || 'none'}`);
      const apps = await api.list('Application', { labelSelector: `${ROLLOUT_LABEL}=${name}` });
      const busy = apps.find(({ metadata, operation }) => metadata.annotations?.[HOLD_ANNOTATION] ?? operation);
      if (busy) throw new Error(`${state}, but ${busy.metadata.name} is held or syncing`);
    };
    await eventually(check, { timeout, interval: 500, signal });
    // If no workload has moved yet, all this also holds while Argo CD is still on its way to the change before.
    const change = this.changes.at(-1)!;
    const { deliveries } = await this.history();
    if (deliveries.some(({ image, receivedAt }) => image === change.image && receivedAt > change.at))
      change.endedAt ??= await control.now();
  }

  /**
   * Stands in for Argo CD's next poll. Its controller, if killed just as a workload became ready, leaves the
   * member Progressing until then, which is two minutes after its restart.
   */
  private async pollProgressing(): Promise<void> {
    const { api } = this.session.lab;
    const labelSelector = `${ROLLOUT_LABEL}=${this.build.name(this.writer)}`;
    for (const { metadata, status } of await api.list<Application>('Application', { labelSelector })) {
      if (status?.health?.status !== 'Progressing') continue;
      await refresh(this.session.lab, metadata.name);
    }
  }

  async judge(timeout: number): Promise<Violation[]> {
    await eventually(() => this.pollProgressing(), { timeout, interval: 500, signal: this.session.signal });
    const unfinished = await this.untilEnded(timeout).then(
      (): Violation[] => [],
      (error: Error): Violation[] => [{ kind: 'unfinished', message: error.message }],
    );
    return [...violationsOf(await this.history()), ...unfinished];
  }

  async history(): Promise<History> {
    const journal = await this.session.lab.control.journal(this.session.id);
    const deliveries = journal.filter(({ name }) => name.startsWith(`${this.writer}-`));
    return { waves: this.waves, changes: this.changes, deliveries };
  }

  /** Every step is repeated until the API server accepts it, as a pipeline would. */
  private async write(image: string): Promise<void> {
    const { build, writer, members, repos } = this;
    const { lab, id, signal } = this.session;
    const persist = (step: () => Promise<unknown>) => eventually(step, { timeout: 120_000, interval: 500, signal });
    const first = this.changes.length === 0;
    this.log(`${writer}: ${image}`);
    this.changes.push({ image, at: await lab.control.now() });

    if (writer === 'set') {
      await persist(() =>
        lab.api.apply(build.applicationSet(writer, members, { template: { rollout: writer, image } })),
      );
    } else if (writer === 'parent') {
      const children = members.map(({ name, wave }) => build.application(name, { wave, rollout: writer, image }));
      await repos.children.commit({ [`parents/${writer}/children.yaml`]: children });
      if (first) await lab.api.apply(builders(id, repos.children.url).parent(writer));
      await persist(() => refresh(lab, build.name(writer)));
    } else {
      const files = members.map(({ name }) => [`apps/${name}/deployment.yaml`, build.deployment(name, image)] as const);
      await repos.workloads.commit(Object.fromEntries(files));
      if (first) return lab.api.apply(build.applicationSet(writer, members, { template: { rollout: writer } }));
      // Members notice a commit in any order.
      for (const { name } of this.random.shuffle(members)) {
        await persist(() => refresh(lab, build.name(name)));
        await sleep(this.random.between(0, 400));
      }
    }
  }
}
