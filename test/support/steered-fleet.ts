import { join } from 'node:path';
import { expect } from 'vitest';
import type { RolloutSpec, WavePolicy } from '../../api/rollout-spec.js';
import type { RolloutStatus } from '../../api/rollout-status.js';
import { GitRepo } from '../../lab/git-repo.js';
import { builders, deployment, WORKLOAD_FILES, type ApplicationOptions } from './builders.js';
import type { Story } from './story.js';

/** The two ways in which a change reaches a member. Every policy must treat them alike. */
export const KINDS = ['spec change', 'commit'] as const;
export type Kind = (typeof KINDS)[number];

/** A WaveRollout's spec, with the policies of its waves by name. */
export type Policy = Omit<RolloutSpec, 'waves'> & { waves?: Record<string, WavePolicy> };

export interface FleetOptions {
  /** The members of each wave, in order. */
  waves: Record<string, string[]>;
  /** Takes effect once `web:v1` is everywhere. */
  policy?: Policy;
  /** For one of several rollouts in a test. It gets a repository of its own. */
  name?: string;
  /** For the members of the ApplicationSet. */
  template?: ApplicationOptions;
  /** Gives each member a second source, which renders a ConfigMap and never changes. */
  multiSource?: boolean;
}

/** Reads and steers one rollout. `name` is its short name, if it is not the test's own. */
export function steering(t: Story, name?: string) {
  const status = async () => (await t.getRollout(name)).status ?? {};
  return {
    status,
    /** Waits until the status matches, and returns it. */
    until: (expected: Partial<Record<keyof RolloutStatus, unknown>>) =>
      t.eventually(async () => {
        const present = await status();
        expect(present).toMatchObject(expected);
        return present;
      }),
    /** Runs a command of the real binary, which must succeed. */
    async steer(verb: string, ...flags: string[]): Promise<void> {
      expect(await t.wavegate([verb, t.name(name), ...flags])).toMatchObject({ code: 0 });
    },
    /** Waits for an Event on the rollout, and returns the messages of all those with that reason. */
    event: (reason: string) =>
      t.eventually(async () => {
        const messages = (await t.events(name)).filter((each) => each.reason === reason).map(({ message }) => message);
        expect(messages, `${reason} Events`).not.toEqual([]);
        return messages;
      }),
    async kubectlWait(condition: string): Promise<void> {
      const args = ['wait', `waverollout/${t.name(name)}`, `--for=condition=${condition}`, '--timeout=60s'];
      expect(await t.kubectl(args)).toMatchObject({ code: 0 });
    },
  };
}

/** Deploys `web:v1` to an ApplicationSet's members, and returns the means to change and steer them. */
export async function startFleet(t: Story, kind: Kind, { waves, policy, name, template, multiSource }: FleetOptions) {
  const repo = name ? await GitRepo.create(join(t.dir, name)) : t.repo;
  const build = builders(t.id, repo.url);
  const members = Object.values(waves).flat();
  const rollout = steering(t, name);
  const images: Record<string, string> = {};
  let unrelated = 0;

  const manifest = ({ waves: policies, ...spec }: Policy = {}) =>
    build.rollout(
      { ...spec, waves: Object.keys(waves).map((wave) => ({ name: wave, ...policies?.[wave] })) },
      { name },
    );

  function set() {
    const elements = Object.entries(waves).flatMap(([wave, names]) =>
      names.map((member) => ({ name: member, wave, ...(kind === 'spec change' && { image: images[member] }) })),
    );
    const source =
      kind === 'commit' ? build.pathSource('apps/{{.name}}') : build.imageSource('{{.name}}', '{{.image}}');
    const sources = multiSource && { source: undefined, sources: [build.pathSource('settings/{{.name}}'), source] };
    const labels = { member: '{{.name}}' };
    return build.applicationSet(`${name ?? 'the'}-set`, elements, {
      template: { rollout: name, labels, ...template, spec: { ...sources, ...template?.spec } },
    });
  }

  /** Writes a change, without telling Argo CD of a commit. Returns the commit, if it is one. */
  async function write(change: string | Record<string, string>): Promise<string | undefined> {
    Object.assign(images, typeof change === 'string' ? Object.fromEntries(members.map((m) => [m, change])) : change);
    if (kind === 'spec change') return t.apply(set()).then(() => undefined);
    const files = Object.entries(images).map(
      ([m, image]) => [`apps/${m}/deployment.yaml`, deployment(m, image)] as const,
    );
    return repo.commit(Object.fromEntries(files));
  }

  /** Writes a change, and stands in for Argo CD's polling. The last wave notices first, which is the hard case. */
  async function send(change: string | Record<string, string>): Promise<string | undefined> {
    const commit = await write(change);
    if (commit) for (const member of members.toReversed()) await t.refresh(member);
    return commit;
  }

  async function setPolicy(next: Policy): Promise<void> {
    await t.apply(manifest(next));
    await rollout.until({ observedGeneration: (await t.getRollout(name)).metadata.generation });
  }

  /** Waits until every member is ready on the image and the rollout has nothing left to do. */
  async function finished(image: string): Promise<void> {
    await t.ready(image, members);
    await t.eventually(async () => {
      const { phase, change } = await rollout.status();
      expect({ phase, change }).toEqual({ phase: 'Complete' });
    });
  }

  /** Waits until the first wave soaks on the image, and returns since when. */
  function soaking(image: string): Promise<string | undefined> {
    return t.eventually(async () => {
      const { receivedAt } = await deliveryOf(t, members[0] ?? '', image);
      const { reason, waves: [first] = [] } = await rollout.status();
      expect(reason).toBe('Soaking');
      expect(Date.parse(first?.readySince ?? '')).toBeGreaterThan(receivedAt);
      return first?.readySince;
    });
  }

  const settings = members.map(
    (m) => [`settings/${m}/config.yaml`, { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: m } }] as const,
  );
  await repo.commit({ ...WORKLOAD_FILES, ...Object.fromEntries(settings) });
  await t.apply(manifest());
  await write('web:v1');
  await t.apply(set());
  await finished('web:v1');
  if (policy) await setPolicy(policy);

  return {
    ...rollout,
    repo,
    members,
    manifest,
    write,
    send,
    setPolicy,
    finished,
    soaking,
    /** Commits a file that no member renders. */
    commitUnrelated: () => repo.commit({ 'docs/notes.txt': `${++unrelated}\n` }),
  };
}

/** When a workload last received an image. */
export async function deliveryOf(t: Story, name: string, image: string) {
  const delivery = (await t.journal()).findLast((each) => each.name === name && each.image === image);
  if (!delivery) throw new Error(`${name} has not received ${image}`);
  return delivery;
}
