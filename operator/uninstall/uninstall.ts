import type { RolloutObject } from '../../api/rollout-status.js';
import { forget } from '../../webhook/admission/request.js';
import type { KubeClient } from '../../webhook/kube/client.js';
import { APPLICATIONS, MUTATING_WEBHOOKS } from '../../webhook/kube/resources.js';
import { heldDigest } from '../../webhook/rollout/member.js';
import { plural } from '../../webhook/rollout/reasons.js';
import { isWavegateDown } from '../failures.js';
import { keyOf } from '../rollouts.js';
import { discard, steer } from '../steer.js';
import { waitForEnd, type WaitOptions } from '../wait.js';
import { CRDS, findInstall, remove, type Install, type Installed } from './install.js';
import { obstacles, obstaclesWithoutWebhook, reinstalled, rolloutKey, type Disposal } from './obstacles.js';
import { survey, type Holder, type Survey } from './survey.js';

/** Rollouts asked at once. Each needs a watch of its own. */
const CONCURRENCY = 8;
const STILL_INSTALLED = 'stopped, with Wavegate still installed';

export interface Intent {
  readonly disposal?: Disposal;
  /** Bring the members to rest, and leave removing the install to whatever applied it. */
  readonly keepInstall?: boolean;
}

export interface UninstallPlan extends Install, Survey, Intent {
  /** While there are any, nothing is done. */
  readonly obstacles: readonly string[];
}

export interface UninstallOptions extends WaitOptions {
  /** Gets a line for each thing done. */
  readonly onStep: (text: string) => void;
}

export const describeObject = ({ resource, namespace, name }: Installed): string =>
  `${resource.kind} ${namespace ? `${namespace}/` : ''}${name}`;

export function refuseIf(found: readonly string[], outcome: string): void {
  if (found.length > 0) throw new Error([`${outcome}:`, ...found.map((each) => `- ${each}`)].join('\n'));
}

/** A commit that nobody has noticed yet would ship in no order once the webhook is gone. */
async function surveyAfresh(client: KubeClient, { gated }: Install, signal: AbortSignal): Promise<Survey> {
  const before = await survey(client, gated);
  if (!gated || before.rollouts.length === 0) return before;
  try {
    const queue = before.rollouts.values();
    const work = async () => {
      for (const { metadata } of queue) await steer(client, metadata, { verb: 'recheck' }, signal);
    };
    await Promise.all(Array.from({ length: CONCURRENCY }, work));
  } catch (error) {
    if (!isWavegateDown(error)) throw error;
    throw new Error(
      `Wavegate is down, and cannot say what is held. Start it; or, to let all held commits and re-sent specs ship at once, run \`kubectl delete mutatingwebhookconfiguration wavegate\` and then this command again`,
      { cause: error },
    );
  }
  return survey(client, gated);
}

/** Finds what is installed and what is held. It asks Wavegate to look for changes, and changes nothing. */
export async function planUninstall(client: KubeClient, intent: Intent, signal: AbortSignal): Promise<UninstallPlan> {
  const install = await findInstall(client);
  if (!intent.keepInstall) for (const object of install.objects) await remove(client, object, true);
  const found = await surveyAfresh(client, install, signal);
  // An Application that applies a WaveRollout cannot sync anything once the type is gone.
  const objects = intent.keepInstall
    ? []
    : install.objects.filter(({ resource }) => resource !== CRDS || found.declarers.length === 0);
  return {
    ...intent,
    ...found,
    gated: install.gated,
    objects,
    obstacles: [
      ...(install.gated ? obstacles : obstaclesWithoutWebhook)(found, intent.disposal),
      ...(intent.keepInstall ? [] : reinstalled(found)),
    ],
  };
}

function rolloutsOf({ rollouts }: Survey, holders: readonly Holder[]): RolloutObject[] {
  const keys = new Set(holders.map(rolloutKey));
  return rollouts.filter(({ metadata }) => keys.has(keyOf(metadata)));
}

async function deliver(client: KubeClient, plan: UninstallPlan, options: UninstallOptions): Promise<void> {
  const due = plan.holders.filter(({ member, unsynced }) => unsynced || member.hold?.active);
  for (const { metadata } of rolloutsOf(plan, due)) {
    const { status } = await waitForEnd(client, metadata, options);
    refuseIf(
      status?.phase === 'Complete' ? [] : [`rollout ${metadata.name} is ${status?.phase}: ${status?.message}`],
      STILL_INSTALLED,
    );
    options.onStep(`${metadata.name}: delivered`);
  }
}

/** Whatever a member holds beyond what the plan showed for dropping must not be dropped. */
function unplanned(plan: UninstallPlan, now: Survey): Survey {
  const signature = ({ member }: Holder) => `${member.uid} ${member.intent}`;
  const shown = new Set(plan.disposal === 'discard' ? plan.holders.map(signature) : []);
  return {
    ...now,
    holders: now.holders.filter(
      (holder) => !shown.has(signature(holder)) || (plan.gated && (holder.resent || holder.unsynced)),
    ),
  };
}

/** Leaves no member with anything that the webhook's going would lose or ship. */
async function bringToRest(client: KubeClient, plan: UninstallPlan, options: UninstallOptions): Promise<void> {
  const { signal, onStep } = options;
  const look = async () => {
    const now = await surveyAfresh(client, plan, signal);
    refuseIf(obstacles(unplanned(plan, now), undefined), STILL_INSTALLED);
    return now;
  };
  if (plan.disposal === 'deliver') await deliver(client, plan, options);
  const now = await look();
  const recorded = rolloutsOf(now, now.holders);
  for (const { metadata } of recorded) {
    const holders = now.holders.filter((holder) => rolloutKey(holder) === keyOf(metadata));
    const shown = heldDigest(holders.map(({ member }) => member));
    const { message } = await discard(client, metadata, { forget: true, shown }, signal);
    onStep(`${metadata.name}: ${message}, and restored the apply bookkeeping`);
  }
  // A writer that was not known to send its change again has its chance to here, while that is still held.
  if (recorded.length === 0) return;
  const after = await surveyAfresh(client, plan, signal);
  const managed = new Set(after.rollouts.map(({ metadata }) => keyOf(metadata)));
  refuseIf(
    obstacles({ ...after, holders: after.holders.filter((holder) => managed.has(rolloutKey(holder))) }, undefined),
    STILL_INSTALLED,
  );
}

/** Drops the records that no controller could: those of members with no WaveRollout, or left after a break-glass. */
async function sweep(client: KubeClient, plan: UninstallPlan, { onStep }: UninstallOptions): Promise<void> {
  const now = await survey(client, undefined);
  refuseIf(
    obstaclesWithoutWebhook(unplanned({ ...plan, gated: undefined }, now), undefined),
    'the webhook is removed, but a change came just before that',
  );
  for (const { app } of now.holders) {
    const { annotations, managedFields } = forget(app).metadata;
    const patch = Object.entries({
      resourceVersion: app.metadata.resourceVersion,
      annotations: annotations ?? {},
      managedFields,
    })
      .filter(([, value]) => value !== undefined)
      .map(([field, value]) => ({ op: 'add', path: `/metadata/${field}`, value }));
    await client.patch(APPLICATIONS, app.metadata, patch, { type: 'json' });
  }
  if (now.holders.length > 0)
    onStep(`dropped ${plural(now.holders.length, 'hold record')}, and restored the apply bookkeeping`);
}

/** Carries out a plan. Wherever it stops, nothing has shipped out of order, and running it again goes on from there. */
export async function uninstall(client: KubeClient, plan: UninstallPlan, options: UninstallOptions): Promise<void> {
  const removeAll = async (objects: readonly Installed[]) => {
    for (const object of objects) {
      await remove(client, object);
      options.onStep(`deleted ${describeObject(object)}`);
    }
  };
  refuseIf(plan.obstacles, 'nothing was changed');
  if (plan.gated) await bringToRest(client, plan, options);
  options.signal.throwIfAborted();
  await removeAll(plan.objects.filter(({ resource }) => resource === MUTATING_WEBHOOKS));
  if (!plan.keepInstall || !plan.gated) await sweep(client, plan, options);
  await removeAll(plan.objects.filter(({ resource }) => resource !== MUTATING_WEBHOOKS));
}
