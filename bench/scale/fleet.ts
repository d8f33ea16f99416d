import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '../../lab/wait.js';
import { builders } from '../../test/support/builders.js';
import type { WaveRollout } from '../../test/support/objects.js';
import { APPLICATIONS, WAVE_ROLLOUTS } from '../../webhook/kube/resources.js';
import { inParallel, type Session } from '../../lab/session.js';
import type { Layout } from './layout.js';
import { applicationOf, sourceOf, type Member } from './objects.js';
import { StandIn } from './stand-in.js';

const SETTLE_MS = 400;

export interface Change {
  tag: string;
  members: Member[];
}

/** The Applications and WaveRollouts of one layout, and changes to them. */
export class ScaleFleet {
  readonly standIn: StandIn;
  private changes = 0;

  constructor(
    readonly session: Session,
    readonly layout: Layout,
  ) {
    this.standIn = new StandIn(session);
  }

  async create(): Promise<void> {
    const { lab, id, signal } = this.session;
    const { members } = this.layout;
    await inParallel(members, 8, (member) =>
      lab.api.client.create(APPLICATIONS, applicationOf(member, id), { fieldManager: 'lab', signal }),
    );
    const lastWaves = new Map(members.map(({ rollout, wave }) => [rollout, wave]));
    await inParallel([...lastWaves], 8, ([name, last]) => {
      const waves = Array.from({ length: last + 1 }, (_, wave) => ({ name: `w${wave}` }));
      return lab.api.client.create(WAVE_ROLLOUTS, builders(name, '').rollout({ waves, settle: `${SETTLE_MS}ms` }));
    });
    await this.untilComplete(members);
  }

  /** Writes a new tag to the members, as kubectl would. */
  async write(members: Member[]): Promise<Change> {
    const tag = `v${++this.changes}`;
    await inParallel(members, 4, ({ name }) =>
      this.session.lab.api.patch('Application', name, { spec: { source: sourceOf(name, tag) } }),
    );
    return { tag, members };
  }

  /**
   * Starts changes and keeps each in its first wave until `settle` is over, so that no sample includes that timer.
   * They go on when `letGo` is called.
   */
  async begin(...groups: Member[][]): Promise<{ changes: Change[]; letGo: () => void }> {
    const letGo = this.standIn.stall();
    const changes: Change[] = [];
    for (const members of groups) changes.push(await this.write(members));
    await sleep(SETTLE_MS + 100);
    for (const { tag, members } of changes) await this.standIn.until('releasedAt', tag, members.slice(0, 1));
    return { changes, letGo };
  }

  /** Waits for the end. Gives, for each wave, the milliseconds from the one before being Ready to its first release. */
  async finish({ tag, members }: Change): Promise<number[]> {
    await this.standIn.until('readyAt', tag, members);
    await this.untilComplete(members);
    const waves = new Map<string, { rollout: string; releasedAt: number; readyAt: number }>();
    for (const { name, rollout, wave } of members) {
      const { releasedAt, readyAt = Infinity } = this.standIn.progress.get(name)!;
      const known = waves.get(`${rollout}/${wave}`);
      waves.set(`${rollout}/${wave}`, {
        rollout,
        releasedAt: Math.min(releasedAt, known?.releasedAt ?? Infinity),
        readyAt: Math.max(readyAt, known?.readyAt ?? 0),
      });
    }
    return [...waves.values()].flatMap(({ rollout, releasedAt }, index, all) => {
      const before = all[index - 1];
      if (before?.rollout !== rollout) return [];
      if (releasedAt < before.readyAt) throw new Error(`${rollout} released ${tag} out of order`);
      return [releasedAt - before.readyAt];
    });
  }

  /** One whole change. */
  async roll(members: Member[]): Promise<number[]> {
    const { changes, letGo } = await this.begin(members);
    letGo();
    return this.finish(changes[0]!);
  }

  private async untilComplete(members: Member[]): Promise<void> {
    const { lab, signal } = this.session;
    for (const name of new Set(members.map(({ rollout }) => rollout))) {
      const check = async () => {
        const { status } = await lab.api.get<WaveRollout>('WaveRollout', name);
        if (status?.phase !== 'Complete') throw new Error(`${name} is not Complete: ${status?.message}`);
      };
      await eventually(check, { timeout: 120_000, interval: 50, signal });
    }
  }
}
