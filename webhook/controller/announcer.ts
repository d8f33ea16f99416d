import type { Notice } from '../admission/review.js';
import type { Member } from '../rollout/member.js';
import type { Reason } from '../rollout/reasons.js';
import type { Plan } from '../rollout/snapshot.js';
import type { EventRecorder } from './events.js';

/** A hold that ends sooner is not worth an Event of its own. */
const DELAY_MS = 1000;
/** Each round of Events reads every hold, so with many of them there are fewer rounds. */
const DELAY_PER_HOLD_MS = 1;
const WARNINGS = new Set(['CorruptRecord', 'NoWave', 'NoRollout', 'Refused']);

export function memberNotice(
  { namespace, name, uid }: Member,
  { reason, message }: Reason,
  type: Notice['type'] = 'Normal',
): Notice {
  return { object: { kind: 'Application', namespace, name, uid }, type, reason, message };
}

/** Says on each member, where Argo CD's UI shows it, why it is held: once for each reason. */
export class Announcer {
  #holds?: Plan['holds'];
  #announced = new Map<string, string>();
  #scheduled = false;

  constructor(private readonly events: EventRecorder) {}

  update(holds: Plan['holds'] | undefined): void {
    this.#holds = holds;
    if (!holds) this.#announced.clear();
    else if (!this.#scheduled) {
      this.#scheduled = true;
      setTimeout(() => this.#announce(), DELAY_MS + this.#announced.size * DELAY_PER_HOLD_MS).unref();
    }
  }

  #announce(): void {
    const announced = new Map<string, string>();
    for (const { tracked, held, why } of this.#holds?.() ?? []) {
      const { member } = tracked;
      const last = this.#announced.get(member.uid);
      const key = `${member.intent} ${held.reason} ${why.reason}`;
      const passing =
        why.reason === 'Releasing' ||
        (last?.startsWith(member.intent) &&
          ['Settling', 'Refreshing', 'NewRevision', 'MaxUpdate'].includes(why.reason));
      if (!passing && key !== last) {
        const message = `${held.message[0]?.toUpperCase()}${held.message.slice(1)}: ${why.message}`;
        const warning = WARNINGS.has(why.reason);
        this.events.record(
          memberNotice(
            member,
            { reason: why.reason === 'CorruptRecord' ? why.reason : 'Held', message },
            warning ? 'Warning' : 'Normal',
          ),
        );
      }
      const kept = passing ? last : key;
      if (kept) announced.set(member.uid, kept);
    }
    [this.#announced, this.#scheduled] = [announced, false];
  }
}
