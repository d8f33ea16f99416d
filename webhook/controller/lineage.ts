import type { Application } from '../argo/application.js';
import { isChild, keyText, ownerMarks, ownerOf, type ObjectKey, type OwnerMarks } from '../argo/owners.js';
import { hasStatus, type KubeClient } from '../kube/client.js';
import { APPLICATION_SETS, APPLICATIONS } from '../kube/resources.js';
import type { Member } from '../rollout/member.js';

export interface Owner {
  readonly key: ObjectKey;
  readonly id: string;
  /** Its own owner. */
  above?: Owner;
  /** The members that it writes itself. */
  readonly members: Member[];
}

export interface Lineage {
  readonly owners: readonly Owner[];
  /** Whether some member has no owner. */
  readonly orphans: boolean;
}

export const memberKey = ({ namespace, name }: Member): string => keyText({ kind: 'Application', namespace, name });

export function* ancestry(owner: Owner | undefined): Generator<Owner> {
  for (let each = owner; each; each = each.above) yield each;
}

/** Reads the owners of some members, all the way up. */
export async function traceLineage(
  client: KubeClient,
  members: readonly Member[],
  { argoNamespace, trackingLabel, signal }: { argoNamespace: string; trackingLabel: string; signal: AbortSignal },
): Promise<Lineage> {
  const found = new Map<string, { owner: Owner; children?: Set<string> } | undefined>();
  const owners = new Set<Owner>();

  async function read(key: ObjectKey, id: string) {
    let object: Pick<Application, 'metadata' | 'status'>;
    try {
      object = await client.get(key.kind === 'Application' ? APPLICATIONS : APPLICATION_SETS, key, { signal });
    } catch (error) {
      // A parent in a namespace that Wavegate may not read is as good as none.
      if (!hasStatus(error, 403, 404)) throw error;
      return void found.set(id, undefined);
    }
    const owner: Owner = { key, id, members: [] };
    const listed = object.status?.resources?.filter(isChild).map(keyText);
    found.set(id, { owner, children: key.kind === 'Application' ? new Set(listed) : undefined });
    const above = await ownerFor(ownerMarks(object.metadata), id);
    // A root that manages itself is its own parent.
    if (![...ancestry(above)].includes(owner)) owner.above = above;
  }

  async function ownerFor(marks: OwnerMarks, child: string): Promise<Owner | undefined> {
    const key = ownerOf(marks, argoNamespace, trackingLabel);
    if (!key) return undefined;
    const id = keyText(key);
    if (!found.has(id)) await read(key, id);
    const entry = found.get(id);
    // A parent's status lags behind its first sync, so Argo CD's own annotation is taken at its word.
    return (marks.trackedBy ?? entry?.children?.has(child) ?? true) ? entry?.owner : undefined;
  }

  let orphans = false;
  for (const member of members) {
    const owner = await ownerFor(member, memberKey(member));
    owner?.members.push(member);
    orphans ||= !owner;
    for (const each of ancestry(owner)) owners.add(each);
  }
  return { owners: [...owners], orphans };
}
