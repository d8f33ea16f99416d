import { ROLLOUT_LABEL } from '../../api/names.js';
import type { Application, ApplicationSet, Metadata } from '../argo/application.js';
import { childrenOf, keyText, type ObjectKey } from '../argo/owners.js';
import { hasStatus } from '../kube/client.js';
import type { Member } from '../rollout/member.js';
import { askParent } from './ask-parent.js';
import { askSet } from './ask-set.js';
import { readUntil, type Asking, type Reply } from './asking.js';
import { ownerAt } from './lineage.js';

/** They may have nothing to do with the rollout, so they cannot keep it waiting for longer. */
const PATIENCE_MS = 30_000;

type Place = Pick<Member, 'namespace' | 'rollout'>;
type GeneratingSet = ApplicationSet &
  Pick<Application, 'status'> & { readonly spec: { readonly template?: { readonly metadata?: Partial<Metadata> } } };

class Scout {
  /** Whether all that were asked have said that they have nothing more to write. */
  certain = true;
  readonly #visited = new Set<string>();

  constructor(
    private readonly asking: Asking,
    private readonly place: Place,
  ) {}

  async visitAll(keys: readonly ObjectKey[]): Promise<void> {
    await Promise.all(keys.map((key) => this.#visit(key)));
  }

  /** Says whether the object could write Applications. */
  async #visit(key: ObjectKey): Promise<boolean> {
    if (this.asking.concerns(key) || this.#visited.has(keyText(key))) return true;
    this.#visited.add(keyText(key));
    try {
      return await (key.kind === 'Application' ? this.#visitApplication(key) : this.#visitSet(key));
    } catch (error) {
      if (!hasStatus(error, 403, 404)) throw error;
      return false;
    }
  }

  async #visitApplication(key: ObjectKey): Promise<boolean> {
    const app = await readUntil<Application>(this.asking, key, ({ status }) => !!status?.sync?.status);
    // A parent whose source is still empty, or does not render, shows only by its destination.
    const listsNothing = !app.status?.resources?.length && app.spec.destination?.namespace === this.place.namespace;
    if (childrenOf(app).length === 0 && !listsNothing) return false;
    const { children = [], deferred } = await askParent(this.asking, key);
    if (deferred?.size) this.certain = false;
    await this.visitAll(children);
    return true;
  }

  async #visitSet(key: ObjectKey): Promise<boolean> {
    // Its conditions appear when its first pass ends.
    const set = await readUntil<GeneratingSet>(this.asking, key, ({ status }) => !!status?.conditions?.length);
    const label = set.spec.template?.metadata?.labels?.[ROLLOUT_LABEL] ?? '';
    // With no member to ping, it cannot be asked.
    if (label === this.place.rollout || label.includes('{{')) this.certain = false;
    // Up to Argo CD 3.3 a pass lists its Applications before it creates any, so the list can be a pass behind.
    const listed = childrenOf(set);
    if (!listed[0]) this.certain = false;
    // They come from one template, so the first speaks for all.
    else if (await this.#visit(listed[0])) {
      const { children = [], cannotAnswer } = await askSet(
        { ...this.asking, scope: 'all' },
        ownerAt(
          key,
          listed.map((each) => ownerAt(each)),
        ),
      );
      if (cannotAnswer) this.certain = false;
      await this.visitAll(children);
    }
    return true;
  }
}

/**
 * Asks the parents and ApplicationSets, among some children and beneath them, that have no member yet. In a first
 * deployment one of them may be about to create an earlier wave, and no member leads up to it.
 */
export async function scout(asking: Asking, children: readonly ObjectKey[], place: Place): Promise<Reply> {
  const patience = AbortSignal.timeout(PATIENCE_MS);
  const scouting = new Scout({ ...asking, signal: AbortSignal.any([asking.signal, patience]) }, place);
  try {
    await scouting.visitAll(children);
  } catch (error) {
    if (!patience.aborted) throw error;
  }
  return { tracks: [], cannotAnswer: !scouting.certain || patience.aborted, readAt: asking.now() };
}
