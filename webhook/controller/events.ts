import { randomBytes } from 'node:crypto';
import type { Logger } from 'pino';
import { NAME } from '../../api/names.js';
import type { Notice } from '../admission/review.js';
import type { KubeClient } from '../kube/client.js';
import { APPLICATIONS, EVENTS, WAVE_ROLLOUTS } from '../kube/resources.js';

/** Enough for one Event on each member of a very large rollout. */
const MAX_QUEUED = 20_000;
const MAX_MESSAGE_LENGTH = 1024;

/** Writes Events one at a time, so that they never compete with releases. Warnings and a rollout's own go first. */
export class EventRecorder {
  readonly #urgent: (Notice & { at: string })[] = [];
  readonly #routine: (Notice & { at: string })[] = [];
  #draining = false;
  #closed = false;

  constructor(
    private readonly client: KubeClient,
    private readonly log: Logger,
  ) {}

  record(notice: Notice): void {
    const queue = notice.type === 'Warning' || notice.object.kind === WAVE_ROLLOUTS.kind ? this.#urgent : this.#routine;
    if (this.#closed || queue.length >= MAX_QUEUED) return;
    queue.push({ ...notice, at: new Date().toISOString() });
    if (!this.#draining) void this.#drain();
  }

  /** Gives up on the Events that are still queued. */
  close(): void {
    this.#closed = true;
  }

  async #drain(): Promise<void> {
    this.#draining = true;
    for (let next; !this.#closed && (next = this.#urgent.shift() ?? this.#routine.shift());) {
      const { object, type, reason, message, at } = next;
      const { apiVersion } = object.kind === WAVE_ROLLOUTS.kind ? WAVE_ROLLOUTS : APPLICATIONS;
      const name = `${object.name.slice(0, 230).replace(/\W+$/, '')}.${randomBytes(8).toString('hex')}`;
      await this.client
        .create(EVENTS, {
          metadata: { name, namespace: object.namespace },
          involvedObject: { apiVersion, ...object },
          type,
          reason,
          message: message.slice(0, MAX_MESSAGE_LENGTH),
          source: { component: NAME },
          firstTimestamp: at,
          lastTimestamp: at,
          count: 1,
        })
        .catch((err: unknown) => this.log.warn({ err, reason, name: object.name }, 'could not record an Event'));
    }
    this.#draining = false;
  }
}
