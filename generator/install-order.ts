import { ApiObject, type ApiObjectMetadata } from 'cdk8s';
import type { IConstruct } from 'constructs';
import { NAME, ROLLOUT_LABEL } from '../api/names.js';
import { AppOfApps } from './app-of-apps.js';
import { Application } from './application.js';
import type { ApplicationSpec } from './argo-types.js';
import { ownerOf } from './layout.js';
import { Manifests } from './manifests.js';
import { Member } from './member.js';
import { at } from './mistakes.js';
import { SYNC_WAVE_ANNOTATION } from './sync-waves.js';

const isMember = (construct: IConstruct) =>
  construct instanceof Member && construct.knownApplications().some(({ labels }) => ROLLOUT_LABEL in labels);

function syncWaveOf(object: ApiObject): number {
  return Number((object.metadata.toJson() as ApiObjectMetadata).annotations?.[SYNC_WAVE_ANNOTATION] ?? 0);
}

/** Wavegate must not gate its own install, which could then never be repaired, and must be there before any member. */
export function installMistakes(constructs: readonly IConstruct[]): string[] {
  const webhook = constructs.find(
    (one): one is ApiObject =>
      one instanceof ApiObject && one.kind === 'MutatingWebhookConfiguration' && one.name === NAME,
  );
  const owner = webhook && ownerOf(webhook);
  if (!owner) return [];

  const deployers = owner instanceof Manifests ? constructs.filter((one) => deploys(one, owner)) : [owner];
  const gated = deployers.flatMap((deployer) => deployer.node.scopes).filter(isMember);
  const early = constructs.filter(
    (one) =>
      owner instanceof AppOfApps &&
      one instanceof Member &&
      ownerOf(one) === owner &&
      syncWaveOf(one) <= syncWaveOf(webhook) &&
      one.node.findAll().some(isMember),
  );
  return [
    ...gated.map((one) => at(one, 'it deploys Wavegate, so it cannot be a member: remove rollout and wave')),
    ...early.map((one) =>
      at(one, `it would create members before the webhook is ready: give it a sync-wave above ${syncWaveOf(webhook)}`),
    ),
  ];
}

function deploys(construct: IConstruct, manifests: Manifests): boolean {
  if (!(construct instanceof Application)) return false;
  const { source, sources = [] } = construct.toJson().spec as ApplicationSpec;
  return [source, ...sources].some((one) => one?.path === manifests.source.path);
}
