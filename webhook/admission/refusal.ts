import { ROLLOUT_LABEL } from '../../api/names.js';
import type { Application } from '../argo/application.js';

/** A write that cannot be held safely. The message names the cause and the cure. */
export class Refusal extends Error {}

/** A `wavegate` command line for this member, or for its whole rollout. */
export function commandFor(app: Application, verb: string, scope: 'member' | 'rollout' = 'member'): string {
  const { labels, name, namespace } = app.metadata;
  const member = scope === 'member' ? ` --app ${name}` : '';
  return `\`wavegate ${verb} ${labels?.[ROLLOUT_LABEL] ?? 'ROLLOUT'}${member} -n ${namespace}\``;
}

/** The ways in which to clear a held change out of a write's way. */
export function cures(app: Application): string {
  return `Wait for its release, release it now with ${commandFor(app, 'promote')}, or drop it with ${commandFor(app, 'discard')}.`;
}
