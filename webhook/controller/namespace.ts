import { ROLLOUT_LABEL } from '../../api/names.js';
import type { RolloutObject } from '../../api/rollout-status.js';
import type { Application } from '../argo/application.js';
import { APPLICATIONS, WAVE_ROLLOUTS } from '../kube/resources.js';
import { Watch } from '../kube/watch.js';
import { project, type Member } from '../rollout/member.js';
import { Runner } from './runner.js';
import { inShard } from './shards.js';
import { withoutOwnership } from './status-store.js';
import type { Surroundings } from './surroundings.js';

type Shared = Omit<Surroundings, 'summaryOf' | 'demand' | 'summaryChanged'>;

/** The rollouts of one namespace, and the watches that feed them. Followers run these too, and so have a warm cache. */
export class Namespace {
  readonly members: Watch<Application, Member>;
  readonly rollouts: Watch<RolloutObject>;
  readonly #runners = new Map<string, Runner>();
  /** By the name of the rollout that they have asked about. */
  readonly #dependents = new Map<string, Set<Runner>>();

  constructor(
    private readonly shared: Shared,
    onFreshChange: () => void,
  ) {
    const { client, namespace, shard, log } = shared;
    const common = {
      client,
      namespace,
      onFreshChange,
      onError: (err: unknown) => log.warn({ err, namespace }, 'a watch failed'),
    };
    this.members = new Watch({
      ...common,
      resource: APPLICATIONS,
      labelSelector: `${ROLLOUT_LABEL},${inShard(shard)}`,
      transform: project,
      onUpsert: (member, previous) => {
        if (previous && previous.rollout !== member.rollout) this.#lose(previous);
        this.#runner(member.rollout).sawMember(member, !this.members.synced);
      },
      onDelete: (member) => this.#lose(member),
    });
    this.rollouts = new Watch({
      ...common,
      resource: WAVE_ROLLOUTS,
      labelSelector: inShard(shard),
      transform: withoutOwnership,
      onUpsert: (rollout, previous) => {
        this.#runner(rollout.metadata.name).sawRollout(rollout);
        if (previous?.metadata.generation !== rollout.metadata.generation) this.#wakeDependents(rollout.metadata.name);
      },
      onDelete: ({ metadata: { name } }) => {
        this.#runner(name).sawRollout(undefined);
        this.#dropIfEmpty(name);
      },
    });
  }

  wakeAll(): void {
    for (const runner of this.#runners.values()) runner.wake();
  }

  #lose({ rollout, name }: Member): void {
    this.#runner(rollout).lostMember(name);
    this.#dropIfEmpty(rollout);
  }

  #dropIfEmpty(name: string): void {
    if (this.#runners.get(name)?.isEmpty) this.#runners.delete(name);
  }

  /** A dependent that still cares asks again when it plans. */
  #wakeDependents(name: string): void {
    for (const runner of this.#dependents.get(name) ?? []) runner.wake();
    this.#dependents.delete(name);
  }

  #runner(name: string): Runner {
    const known = this.#runners.get(name);
    if (known) return known;
    const runner: Runner = new Runner(name, {
      ...this.shared,
      summaryOf: (other) => {
        this.#dependents.set(other, (this.#dependents.get(other) ?? new Set()).add(runner));
        return this.#runners.get(other)?.summary;
      },
      demand: (other, at) => this.#runners.get(other)?.demand(at),
      summaryChanged: (changed) => this.#wakeDependents(changed),
    });
    this.#runners.set(name, runner);
    return runner;
  }
}
