import type { Application } from '../webhook/argo/application.js';
import { project, type Member } from '../webhook/rollout/member.js';

/** A member, with what Argo CD says of it. The controller keeps no such message, because one may quote the spec. */
export interface Sighting {
  readonly member: Member;
  readonly argoMessages: readonly string[];
}

interface WithHealth {
  readonly kind?: string;
  readonly name?: string;
  readonly health?: { readonly status?: string; readonly message?: string };
}

const MOST_RESOURCES = 3;

function argoMessages({ status = {} }: Application): string[] {
  const { conditions = [], operationState: state, resources = [] } = status;
  const unhealthy = (each: WithHealth) =>
    each.health?.message && each.health.status !== 'Healthy'
      ? [`${each.kind ?? 'Application'}${each.name ? ` ${each.name}` : ''}: ${each.health.message}`]
      : [];
  const errors = conditions.filter(({ type, message }) => type.endsWith('Error') && message);
  const sync = state?.phase !== 'Succeeded' && !state?.operation?.sync?.dryRun ? state?.message : undefined;
  return [
    ...errors.map(({ type, message }) => `${type}: ${message}`),
    ...(sync && !errors.some(({ message }) => message?.includes(sync)) ? [`sync ${state?.phase}: ${sync}`] : []),
    ...[{ health: status.health }, ...resources].flatMap(unhealthy).slice(0, MOST_RESOURCES),
  ];
}

export const sight = (app: Application): Sighting => ({ member: project(app), argoMessages: argoMessages(app) });
