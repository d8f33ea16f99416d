import type { Application } from '../argo/application.js';
import { childrenOf, keyText, ownerMarks, ownerOf, type ObjectKey, type OwnerMarks } from '../argo/owners.js';
import { hasStatus, type KubeClient } from '../kube/client.js';
import { APPLICATION_SETS, APPLICATIONS } from '../kube/resources.js';
import type { Member } from '../rollout/member.js';

export interface Owner {
  readonly key: ObjectKey;
  readonly id: string;
  /** Its own owner. */
  above?: Owner;
  /** The owners that it writes. */
  readonly below: Owner[];
  /** The members that it writes itself. */
  readonly members: Member[];
}

export interface Lineage {
  readonly owners: readonly Owner[];
  /** Whether some member has no owner. */
  readonly ownerless: boolean;
}

export const applicationKey = ({ namespace, name }: Member): ObjectKey => ({ kind: 'Application', namespace, name });

export const memberKey = (member: Member): string => keyText(applicationKey(member));

export const ownerAt = (key: ObjectKey, below: Owner[] = []): Owner => ({ key, id: keyText(key), below, members: [] });

export function* ancestry(owner: Owner | undefined): Generator<Owner> {
  for (let each = owner; each; each = each.above) yield each;
}

export function readOwner<T>(client: KubeClient, key: ObjectKey, signal: AbortSignal): Promise<T> {
  return client.get<T>(key.kind === 'Application' ? APPLICATIONS : APPLICATION_SETS, key, { signal });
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
      object = await readOwner(client, key, signal);
    } catch (error) {
      // A parent in a namespace that Wavegate may not read is as good as none.
      if (!hasStatus(error, 403, 404)) throw error;
      return void found.set(id, undefined);
    }
    const owner = ownerAt(key);
    const listed = childrenOf(object).map(keyText);
    found.set(id, { owner, children: key.kind === 'Application' ? new Set(listed) : undefined });
    const above = await ownerFor(ownerMarks(object.metadata), id);
    // A root that manages itself is its own parent.
    if ([...ancestry(above)].includes(owner)) return;
    owner.above = above;
    above?.below.push(owner);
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

  let ownerless = false;
  for (const member of members) {
    const owner = await ownerFor(member, memberKey(member));
    owner?.members.push(member);
    ownerless ||= !owner;
    for (const each of ancestry(owner)) owners.add(each);
  }
  return { owners: [...owners], ownerless };
}
