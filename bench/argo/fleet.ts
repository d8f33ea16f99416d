import { GitRepo, type Files } from '../../lab/git-repo.js';
import { builders, WORKLOAD_FILES, type ApplicationOptions } from '../../test/support/builders.js';
import { inParallel, refresh, type Session } from '../../lab/session.js';

export const WAYS = ['rollingsync', 'ungated', 'wavegate'] as const;
export const SCENARIOS = ['spec', 'commit', 'app-of-apps', 'max-update', 'empty-commit'] as const;
export type Way = (typeof WAYS)[number];
export type Scenario = (typeof SCENARIOS)[number];

const WAVES = ['1', '2', '3', '4'];
/** Every way has this label, and RollingSync's steps select on it. */
export const STAGE_LABEL = 'stage';

/** One fleet that can be changed, and be put under any of the ways. Only the gate differs between them. */
export class BenchFleet {
  readonly members: { name: string; wave: string }[];
  /** The workloads of each wave. */
  readonly waves: string[][];
  way: Way = 'ungated';
  image = 'web:v0';
  /** The head of the branch that the members track. */
  revision = '';
  private readonly build: ReturnType<typeof builders>;
  private readonly imageInGit: boolean;

  constructor(
    private readonly session: Session,
    private readonly repos: { workloads: GitRepo; children: GitRepo },
    readonly scenario: Scenario,
    size: number,
  ) {
    // Owners write in name order. Dealing the waves out keeps that order from helping any of the ways.
    this.members = Array.from({ length: size }, (_, i) => ({
      name: `m${String(i).padStart(5, '0')}`,
      wave: WAVES[i % WAVES.length]!,
    }));
    this.waves = WAVES.map((wave) => this.members.filter((each) => each.wave === wave).map(({ name }) => name));
    this.build = builders(session.id, repos.workloads.url);
    this.imageInGit = scenario === 'commit' || scenario === 'empty-commit';
  }

  /** Deploys with no gate, which is quickest. */
  async deploy(): Promise<void> {
    const { api } = this.session.lab;
    this.revision = await this.repos.workloads.commit(this.imageInGit ? this.deployments() : WORKLOAD_FILES);
    const waves = WAVES.map((name) => ({ name, maxUpdate: this.maxUpdate }));
    await api.apply(this.build.rollout({ waves, settle: undefined }));
    if (this.scenario !== 'app-of-apps') return this.writeSpecs();
    await this.repos.children.commit(this.children());
    await api.apply(builders(this.session.id, this.repos.children.url).parent('root'));
  }

  async switchTo(way: Way): Promise<void> {
    this.way = way;
    await this.writeSpecs();
  }

  /** Does what comes before the clock starts, and returns the step that tells Argo CD of the change. */
  async prepareChange(image: string): Promise<() => Promise<unknown>> {
    if (this.scenario !== 'empty-commit') this.image = image;
    if (!this.imageInGit) return this.prepareSpecs();
    this.revision = await this.repos.workloads.commit(this.deployments());
    // In wave order, since RollingSync loses the order if a later wave sees the commit first.
    return () => inParallel(this.waves.flat(), 4, (name) => refresh(this.session.lab, this.build.name(name)));
  }

  get maxUpdate(): number | undefined {
    return this.scenario === 'max-update' ? 1 : undefined;
  }

  private async writeSpecs(): Promise<void> {
    await (
      await this.prepareSpecs()
    )();
  }

  private async prepareSpecs(): Promise<() => Promise<unknown>> {
    const { lab } = this.session;
    if (this.scenario === 'app-of-apps') {
      await this.repos.children.commit(this.children());
      return () => refresh(lab, this.build.name('root'));
    }
    const steps = WAVES.map((wave) => ({
      matchExpressions: [{ key: STAGE_LABEL, operator: 'In', values: [wave] }],
      maxUpdate: this.maxUpdate,
    }));
    const strategy = this.way === 'rollingsync' ? { type: 'RollingSync', rollingSync: { steps } } : undefined;
    const elements = this.members.map(({ name, wave }) => ({ name, stage: wave }));
    const set = this.build.applicationSet('set', elements, {
      template: this.options('{{.stage}}'),
      spec: { strategy },
    });
    return () => lab.api.apply(set);
  }

  private options(wave: string): ApplicationOptions {
    return {
      wave: this.way === 'wavegate' ? wave : undefined,
      image: this.imageInGit ? undefined : this.image,
      labels: { [STAGE_LABEL]: wave, fleet: this.session.id },
    };
  }

  private children(): Files {
    const children = this.members.map(({ name, wave }) => this.build.application(name, this.options(wave)));
    return { 'parents/root/children.yaml': children };
  }

  private deployments(): Files {
    return Object.fromEntries(
      this.members.map(({ name }) => [`apps/${name}/deployment.yaml`, this.build.deployment(name, this.image)]),
    );
  }
}
