import type { RolloutObject } from '../api/rollout-status.js';
import type { Application } from '../webhook/argo/application.js';
import type { KubeClient } from '../webhook/kube/client.js';
import { APPLICATIONS, WAVE_ROLLOUTS } from '../webhook/kube/resources.js';
import { cureFor } from './cures.js';
import { explain, type Explanation } from './explain.js';
import { eachMember, getMember, memberNames, rolloutOf } from './members.js';
import { UnknownName } from './near-names.js';
import { byPlace, placeOf } from './order.js';
import { commandLine, keyOf, type Ref, type Scope } from './rollouts.js';
import { sight, type Sighting } from './sighting.js';

export interface Diagnosis extends Explanation {
  /** The other member that it is waiting for. */
  readonly waitsFor?: Explanation;
  readonly cure?: string;
}

async function explainAlone(
  client: KubeClient,
  app: Application,
  rollout: RolloutObject | undefined,
): Promise<Explanation> {
  const sighting = sight(app);
  const { children, running, namespace, rollout: name } = sighting.member;
  // Only a parent's standing depends on who else is a member.
  const names = new Set(children || running?.awaits.length ? await memberNames(client, { namespace, name }) : []);
  return explain(sighting, rollout, (each) => names.has(each));
}

async function culpritOf(
  client: KubeClient,
  own: Explanation,
  rollout: RolloutObject | undefined,
): Promise<Explanation | undefined> {
  const { blocker, namespace } = own;
  if (!blocker || !/^(NotReady|MembersFailed|MaxUpdate)$/.test(blocker.reason)) return undefined;
  const listed = rollout?.status?.waves?.find(({ name }) => name === blocker.wave)?.blockers;
  const name = listed?.find(({ reason }) => !/^(Excluded|Promoted|Joining)$/.test(reason))?.name;
  const app =
    name !== undefined && name !== own.name && (await client.find<Application>(APPLICATIONS, { namespace, name }));
  return app ? explainAlone(client, app, rollout) : undefined;
}

/** Explains one Application, follows its wait to the member that causes it, and gives the cure. */
export async function diagnose(client: KubeClient, ref: Ref): Promise<Diagnosis> {
  const app = await getMember(client, ref).catch(async (error: unknown) => {
    const isRollout = error instanceof UnknownName && (await client.find(WAVE_ROLLOUTS, ref));
    throw isRollout
      ? new Error(`${ref.name} is a WaveRollout, not an Application; see ${commandLine('status', ref)}`)
      : error;
  });
  const name = rolloutOf(app);
  const rolloutRef = { namespace: ref.namespace, name };
  const rollout = name === '' ? undefined : await client.find<RolloutObject>(WAVE_ROLLOUTS, rolloutRef);
  const own = await explainAlone(client, app, rollout);
  const waitsFor = await culpritOf(client, own, rollout);

  const cureOf = (each: Explanation | undefined, part: 'trouble' | 'blocker') =>
    each?.[part] && cureFor(each[part].reason, rolloutRef, each.name, each.blocker?.wave);
  const cure = own.blocker
    ? (cureOf(waitsFor, 'trouble') ?? cureOf(own, 'blocker'))
    : own.excluded
      ? undefined
      : cureOf(own, 'trouble');
  return { ...own, waitsFor, cure };
}

/** Explains every member in scope, in the order of rollouts, waves and names. */
export async function explainMembers(
  client: KubeClient,
  scope: Scope,
  rollouts: readonly RolloutObject[],
): Promise<Explanation[]> {
  const sightings: Sighting[] = [];
  for await (const app of eachMember(client, scope)) sightings.push(sight(app));
  const byKey = new Map(rollouts.map((rollout) => [keyOf(rollout.metadata), rollout]));
  const rolloutOfMember = new Map(sightings.map(({ member }) => [keyOf(member), member.rollout]));
  return sightings
    .map((sighting) => {
      const { namespace, rollout: name } = sighting.member;
      const rollout = byKey.get(keyOf({ namespace, name }));
      const explanation = explain(
        sighting,
        rollout,
        (each) => rolloutOfMember.get(keyOf({ namespace, name: each })) === name,
      );
      return { explanation, place: placeOf({ namespace, name }, rollout, explanation.wave) };
    })
    .sort(byPlace)
    .map(({ explanation }) => explanation);
}
