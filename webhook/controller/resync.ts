import { startResync } from '../admission/operation.js';
import type { Application, ManagedResource } from '../argo/application.js';
import { bringsNoCommit, lastSyncOf } from '../argo/syncs.js';
import { hasStatus } from '../kube/client.js';
import { APPLICATIONS } from '../kube/resources.js';
import { project, type Member } from '../rollout/member.js';
import { isAhead } from '../rollout/ready.js';
import { because, naming } from '../rollout/reasons.js';
import type { Asking } from './asking.js';

// For a parent that has been refreshed and is not syncing: whether it is yet to, or has to be made to.

/** With this, a refresh finds no change in a commit that auto-sync could not act on when it first saw it. */
const GENERATE_PATHS = 'argocd.argoproj.io/manifest-generate-paths';

/** The parent has auto-sync, and a commit or sources that it has not been synced to. */
export const isDue = (parent: Member): boolean => parent.autoSync && (isAhead(parent) || !parent.lastSync?.ofLiveSpec);

/** Whether auto-sync has something new to apply, and the gate or a sync window keeps it from that. */
export function isKeptFromSync(asking: Asking, parent: Application): boolean {
  const member = project(parent);
  if (member.rollout && member.autoSync && !bringsNoCommit(parent, member.revisions)) return true;
  // A global project's windows are not read, and show only in that Argo CD does not act.
  const unexplained = member.sync === 'OutOfSync' && member.syncable && !parent.metadata.annotations?.[GENERATE_PATHS];
  return isDue(member) && (asking.inClosedWindow(member) || unexplained);
}

/** Only where auto-sync might sync. And a sync of a few children would wipe the record of a whole one's failure. */
export function mayResync(asking: Asking, parent: Application): boolean {
  const [member, last] = [project(parent), lastSyncOf(parent)];
  return member.autoSync && !member.deleting && !asking.inClosedWindow(member) && (!last?.failed || !!last.partial);
}

/** Has the parent apply these children again. Gives the syncing parent, or nothing if the write did not land. */
export async function resync(
  asking: Asking,
  parent: Application,
  children: readonly ManagedResource[],
): Promise<Application | undefined> {
  const { client, signal } = asking;
  const { namespace, name, resourceVersion } = parent.metadata;
  const { operation } = startResync(parent, children);
  const patch = { metadata: { resourceVersion }, operation, status: { operationState: null } };
  const written = await client
    .patch<Application>(APPLICATIONS, { namespace, name }, patch, { signal })
    .catch((error: unknown) => {
      if (!hasStatus(error, 409)) throw error;
    });
  if (!written?.operation) return undefined;
  const names = naming(children.map((child) => ({ name: child.name ?? '' })));
  asking.report(
    project(parent),
    because('Resynced', `Applying ${names} again, to learn whether a held change was reverted`),
  );
  return written;
}
