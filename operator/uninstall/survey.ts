import { HOLD_ANNOTATION, NAME, ROLLOUT_LABEL } from '../../api/names.js';
import type { RolloutObject } from '../../api/rollout-status.js';
import { readRecord } from '../../webhook/admission/record.js';
import type { Application } from '../../webhook/argo/application.js';
import { autoSyncs } from '../../webhook/argo/spec.js';
import type { KubeClient } from '../../webhook/kube/client.js';
import { APPLICATIONS, MUTATING_WEBHOOKS, WAVE_ROLLOUTS } from '../../webhook/kube/resources.js';
import { project, type Member } from '../../webhook/rollout/member.js';
import { lacksCommit } from '../held-change.js';
import { keyOf, listRollouts } from '../rollouts.js';
import { orNone } from './install.js';

/** A member that is not at rest. */
export interface Holder {
  readonly app: Application;
  readonly member: Member;
  /** Its ApplicationSet or parent wants another spec, and will send that again. */
  readonly resent: boolean;
  /** Auto-sync would act on it if the webhook let it. */
  readonly unsynced: boolean;
}

export interface Survey {
  readonly rollouts: readonly RolloutObject[];
  readonly holders: readonly Holder[];
  /** The Applications that apply the install from Git. */
  readonly installers: readonly { readonly name: string; readonly autoSync: boolean }[];
  /** The Applications that apply a WaveRollout from Git. */
  readonly declarers: readonly string[];
}

export function holderOf(app: Application): Holder | undefined {
  const member = project(app);
  const resent = !!readRecord(app).record?.parts.some(({ byOwner }) => byOwner);
  const rolledBack = member.autoSync && member.sync !== 'Synced' && !!member.lastSync?.rollback;
  const unsynced = lacksCommit(member) || rolledBack;
  const holds = unsynced || app.metadata.annotations?.[HOLD_ANNOTATION] !== undefined;
  return holds && !member.deleting ? { app, member, resent, unsynced } : undefined;
}

/** Reads every Application once. With no `gated` namespaces there is no webhook, and only hold records matter. */
export async function survey(client: KubeClient, gated: readonly string[] | undefined): Promise<Survey> {
  const inScope = ({ metadata }: Application | RolloutObject) => gated?.includes(metadata.namespace) ?? true;
  const rollouts = (await listRollouts(client).catch(orNone)).filter(inScope);
  const [holders, installers, declarers]: [Holder[], Survey['installers'][number][], string[]] = [[], [], []];
  for await (const { items } of client.pages<Application>(APPLICATIONS)) {
    for (const app of items) {
      const { metadata, spec, status } = app;
      const holder = metadata.labels?.[ROLLOUT_LABEL] !== undefined && inScope(app) && holderOf(app);
      if (holder && (gated ?? holder.member.hold)) holders.push(holder);
      const applied = status?.resources?.filter(({ requiresPruning }) => !requiresPruning) ?? [];
      if (applied.some(({ kind, name }) => kind === MUTATING_WEBHOOKS.kind && name === NAME))
        installers.push({ name: keyOf(metadata), autoSync: autoSyncs(spec) });
      if (applied.some(({ kind }) => kind === WAVE_ROLLOUTS.kind)) declarers.push(keyOf(metadata));
    }
  }
  return { rollouts, holders, installers, declarers };
}
