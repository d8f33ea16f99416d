import { ROLLOUT_LABEL } from '../../api/names.js';
import type { RolloutObject } from '../../api/rollout-status.js';
import { positionOf } from '../../api/wave-position.js';
import type { AdmissionRequest, AdmissionResponse } from '../admission/review.js';
import type { Application } from '../argo/application.js';
import { keyText, ownerMarks, ownerOf, type OwnerMarks } from '../argo/owners.js';
import type { KubeClient } from '../kube/client.js';
import { APPLICATION_SETS, APPLICATIONS, WAVE_ROLLOUTS, type KubeObject } from '../kube/resources.js';
import { excludes } from '../rollout/standing.js';
import { waveOf } from '../rollout/wave-of.js';
import { trackingLabelReader } from './argo-settings.js';
import { now } from './clock.js';

/** The garbage collector asks about every member at once, and one reading answers them all. */
const READING_KEPT_MS = 500;
const PASS: AdmissionResponse = { allowed: true, outcome: 'passed' };

interface Reading {
  /** The position of a member's wave, if it has one. */
  readonly rankOf: (marks: OwnerMarks) => number | undefined;
  readonly ownerIsGoing: (marks: OwnerMarks) => Promise<boolean>;
  /** The member in the latest wave that is on its way out. */
  readonly last?: { readonly name: string; readonly rank: number };
}

/**
 * With `deletionOrder: Reverse`, refuses to delete a member for its owner while a later wave has yet to go. Argo CD and
 * the garbage collector both try again. A finalizer would not do: Argo CD removes the workloads as soon as it is marked.
 * It reads the API server, not a cache, so that any replica of any shard can answer.
 */
export class DeletionOrder {
  readonly #readings = new Map<string, Promise<Reading | undefined>>();
  readonly #trackingLabel: () => Promise<string>;

  constructor(
    private readonly client: KubeClient,
    private readonly argoNamespace: string,
  ) {
    this.#trackingLabel = trackingLabelReader(client, argoNamespace, now);
  }

  async admit({ kind, name, oldObject }: AdmissionRequest): Promise<AdmissionResponse> {
    const metadata = (oldObject as Application | undefined)?.metadata;
    // A request with no name deletes a whole collection, which is how a namespace is emptied, under whatever account.
    if (!metadata || !name || metadata.deletionTimestamp) return PASS;
    const isRollout = kind.kind === WAVE_ROLLOUTS.kind;
    const rollout = isRollout ? name : metadata.labels?.[ROLLOUT_LABEL];
    if (!rollout) return PASS;
    // Order is a courtesy here. If it cannot be worked out, the deletion goes ahead.
    try {
      const marks = ownerMarks(metadata);
      const blocker = await this.#blockerOf(marks, rollout, isRollout);
      if (!blocker) return PASS;
      const message =
        `the rollout ${rollout} deletes later waves first, and ${blocker} is still there. ` +
        'This is tried again by itself. To stop waiting, exclude that member or set deletionOrder to AllAtOnce.';
      return { allowed: false, outcome: 'refused', message };
    } catch {
      return PASS;
    }
  }

  /** A member that must go before this object. */
  async #blockerOf(marks: OwnerMarks, rollout: string, isRollout: boolean): Promise<string | undefined> {
    const { namespace } = marks;
    const reading = await this.#readingOf(namespace, rollout);
    // A parent deletes the WaveRollout along with its members, and the order would go with it.
    const rank = isRollout ? -1 : (reading?.rankOf(marks) ?? Infinity);
    if (!reading?.last || reading.last.rank <= rank || !(await reading.ownerIsGoing(marks))) return undefined;
    // A parent tries again the moment that a member has gone, and then not for minutes, so no refusal may be out of date.
    const { name } = reading.last;
    if (await this.client.find(APPLICATIONS, { namespace, name })) return name;
    this.#readings.delete(`${namespace}/${rollout}`);
    return this.#blockerOf(marks, rollout, isRollout);
  }

  #readingOf(namespace: string, rollout: string): Promise<Reading | undefined> {
    const key = `${namespace}/${rollout}`;
    const known = this.#readings.get(key);
    if (known) return known;
    const reading = this.#read(namespace, rollout);
    const forget = (after: number) => void setTimeout(() => this.#readings.delete(key), after).unref();
    // An answer that lets deletions through must not outlive the moment at which an owner is deleted.
    reading.then(
      (read) => (read?.last ? forget(READING_KEPT_MS) : this.#readings.delete(key)),
      () => this.#readings.delete(key),
    );
    this.#readings.set(key, reading);
    return reading;
  }

  async #read(namespace: string, name: string): Promise<Reading | undefined> {
    const { client, argoNamespace } = this;
    const rollout = await client.find<RolloutObject>(WAVE_ROLLOUTS, { namespace, name });
    if (rollout?.spec.deletionOrder !== 'Reverse') return undefined;
    const { spec, status } = rollout;
    const trackingLabel = await this.#trackingLabel();
    const rankOf = (marks: OwnerMarks) => {
      const wave = waveOf(spec, marks);
      return typeof wave === 'string' ? positionOf(spec, wave) : undefined;
    };
    const going = new Map<string, Promise<boolean>>();
    const ownerIsGoing = (marks: OwnerMarks) => {
      const key = ownerOf(marks, argoNamespace, trackingLabel);
      if (!key) return Promise.resolve(false);
      // A set that is gone takes its members along. A parent that is gone has left them on purpose.
      const verdict =
        going.get(keyText(key)) ??
        client
          .find<KubeObject>(marks.set ? APPLICATION_SETS : APPLICATIONS, key)
          .then((owner) => (owner ? !!owner.metadata.deletionTimestamp : !!marks.set));
      going.set(keyText(key), verdict);
      return verdict;
    };

    let last: Reading['last'];
    for await (const { items } of client.pages<Application>(APPLICATIONS, {
      namespace,
      labelSelector: `${ROLLOUT_LABEL}=${name}`,
    })) {
      for (const { metadata } of items) {
        const marks = { ...ownerMarks(metadata), name: metadata.name };
        const rank = rankOf(marks);
        if (
          rank === undefined ||
          (last && rank <= last.rank) ||
          status?.exclusions?.some((each) => excludes(each, marks))
        )
          continue;
        if (await ownerIsGoing(marks)) last = { name: metadata.name, rank };
      }
    }
    return { rankOf, ownerIsGoing, last };
  }
}
