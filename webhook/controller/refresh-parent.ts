import { REFRESH_ANNOTATION, type Application } from '../argo/application.js';
import type { ObjectKey } from '../argo/owners.js';
import { readUntil, type Asking } from './asking.js';
import { annotateApplication, refreshOf } from './member-writes.js';

const FIRST_PATIENCE_MS = 2000;
const LONGEST_PATIENCE_MS = 60_000;

/**
 * Tells, of successive readings of a parent, whether Argo CD has compared it anew since the first. Other rollouts ask
 * the same parent, so the annotation may be back before its going is seen. The first comparison to end may then have
 * begun too early, but not the second. Argo CD's clock is not compared with this one.
 */
function refreshEnded(): (parent: Application) => boolean {
  const times = new Set<string | undefined>();
  return ({ metadata, status }) =>
    metadata.annotations?.[REFRESH_ANNOTATION] === undefined || times.add(status?.reconciledAt).size > 2;
}

/**
 * Argo CD overlooks a write that comes just after one of its own, because it puts its own version back into its
 * cache. So the request is repeated.
 */
async function seeRefreshOut(asking: Asking, key: ObjectKey, first?: Application): Promise<Application> {
  const { client, signal, now } = asking;
  const ended = refreshEnded();
  for (let [parent, patience] = [first, FIRST_PATIENCE_MS]; ; patience = Math.min(patience * 2, LONGEST_PATIENCE_MS)) {
    const until = now() + patience;
    parent = await readUntil<Application>(asking, key, (each) => ended(each) || now() >= until, parent);
    if (ended(parent)) return parent;
    const { annotations, resourceVersion } = parent.metadata;
    if (annotations?.[REFRESH_ANNOTATION] !== 'hard')
      parent = await annotateApplication(client, key, refreshOf({ refreshing: true, resourceVersion }), signal);
  }
}

/** Has Argo CD compare a parent with its source, beginning no earlier than `sentAt`. */
export async function refreshParent(asking: Asking, key: ObjectKey): Promise<{ parent: Application; sentAt: number }> {
  const { client, signal, now } = asking;
  asking.waitFor(key, 'has not been refreshed by Argo CD');
  // A refresh that is already pending may have begun too early to count.
  await seeRefreshOut(asking, key);
  const sentAt = now();
  const asked = await annotateApplication(client, key, { [REFRESH_ANNOTATION]: 'normal' }, signal);
  return { parent: await seeRefreshOut(asking, key, asked), sentAt };
}
