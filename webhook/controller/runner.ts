import type { Logger } from 'pino';
import type { RolloutObject, RolloutStatus } from '../../api/rollout-status.js';
import { Tracker } from '../rollout/tracker.js';
import type { Member } from '../rollout/member.js';
import { plan, planWithoutRollout } from '../rollout/plan.js';
import {
  isPrompt,
  type Action,
  type Answers,
  type Measurement,
  type Memory,
  type Plan,
  type Summary,
} from '../rollout/snapshot.js';
import { excludes } from '../rollout/standing.js';
import { urgencyOf } from '../rollout/urgency.js';
import { Announcer, memberNotice } from './announcer.js';
import { Inquiry } from './inquiry.js';
import { send } from './member-writes.js';
import { Pacer } from './pacer.js';
import { findStray } from './shards.js';
import { StatusStore } from './status-store.js';
import type { Surroundings, Term } from './surroundings.js';
import { Transitions } from './transitions.js';

const DETAILS_EVERY_MS = 1000;
/** How long news that changes no decision waits for a pass. */
const UNHURRIED_MS = 500;
/** A pause that the watch has not shown must not be missed, so an older view of the WaveRollout is read again first. */
const CONFIRM_AFTER_MS = 1000;
const RETRY_MS = 1000;
const STRAY_RECHECK_MS = 5000;
const MINUTE_MS = 60_000;
/** With fewer members than this, a rollout at rest saves more memory by starting each pass afresh than it loses time. */
const ROSTER_KEPT_FROM = 200;

/** Runs one rollout: plans it whenever something changes, and carries the plan out. */
export class Runner {
  readonly tracker = new Tracker();
  readonly store: StatusStore;
  readonly #log: Logger;
  readonly #announcer: Announcer;
  readonly #measurements = new Map<string, Measurement>();
  readonly #measuring = new Set<string>();
  readonly #transitions = new Transitions();
  #term?: Term;
  #memory: Memory = {};
  #inquiry?: Inquiry;
  #answers?: Answers;
  #summary?: Summary;
  #demandedAt = 0;
  #awaited?: Plan['awaited'];
  #strays = { checkedAt: 0, found: undefined as string | undefined };
  #writes = 0;
  /** One call about the WaveRollout itself is made at a time. */
  #calling = false;
  /** The last plan's releases wait for that call. */
  #blocked = false;
  #savedAt = 0;
  #confirmedAt = 0;
  readonly #pacer: Pacer;
  #dirty = true;

  constructor(
    private readonly name: string,
    private readonly around: Surroundings,
  ) {
    this.store = new StatusStore(around.client);
    this.#log = around.log.child({ namespace: around.namespace, rollout: name });
    this.#announcer = new Announcer(around.events);
    this.#pacer = new Pacer(around.now, around.passes, () => this.#pass());
  }

  get isEmpty(): boolean {
    return !this.store.stored && this.tracker.members.size === 0;
  }

  /** What dependent rollouts may rely on. With events that it has not planned on, it may not be complete. */
  get summary(): Summary | undefined {
    const { dependsOn = [] } = this.store.stored?.spec ?? {};
    return (
      this.store.stored && {
        checkedAt: 0,
        ...this.#summary,
        dependsOn,
        complete: !!this.#summary?.complete && !this.#dirty,
      }
    );
  }

  sawRollout(rollout: RolloutObject | undefined): void {
    if (this.store.see(rollout)) this.wake();
    else if (this.store.unsaved) this.#planSoon(false);
  }

  sawMember(member: Member, listed: boolean): void {
    const { tracker } = this;
    const [{ version }, newsAt] = [tracker.journal, Math.max(tracker.changedAt, tracker.committedAt)];
    const tracked = tracker.upsert(member, this.around.now(), listed);
    this.#inquiry?.saw(member);
    if (tracker.journal.version === version) return;
    const urgency = urgencyOf(tracked, this.#awaited, tracker.isMember);
    this.#dirty = true;
    if (urgency === 'ends-wait') this.#pacer.hurry();
    this.#planSoon(urgency !== 'progress' || Math.max(tracker.changedAt, tracker.committedAt) > newsAt);
  }

  lostMember(name: string): void {
    this.tracker.remove(name, this.around.now());
    this.wake();
  }

  demand(at: number): void {
    if (at <= this.#demandedAt) return;
    this.#demandedAt = at;
    this.wake();
  }

  readonly wake = (): void => this.#pacer.runAt(0);

  #planSoon(urgent: boolean): void {
    this.#pacer.runAt(urgent ? 0 : this.around.now() + UNHURRIED_MS);
  }

  #pass(): void {
    const { now } = this.around;
    const term = this.around.term();
    if (term !== this.#term) {
      [this.#term, this.#memory, this.#summary] = [term, {}, undefined];
      this.store.plan(undefined);
      this.#announcer.update(undefined);
    }
    if (!term) return;
    const startedAt = now();
    try {
      this.#planAndAct(term, startedAt);
    } catch (err) {
      this.#log.error({ err }, 'could not plan; nothing is released');
      this.#pacer.runAt(startedAt + 10 * RETRY_MS);
    }
  }

  #planAndAct(term: Term, now: number): void {
    const { around, tracker } = this;
    const rollout = this.store.current;
    if (!rollout) {
      this.#ask(term, undefined);
      this.#announcer.update(planWithoutRollout(tracker, this.name, around.shard));
      around.summaryChanged(this.name);
      return;
    }
    const result = plan(
      {
        rollout,
        tracker,
        memory: this.#memory,
        trustedSince: term.since,
        answers: this.#answers,
        measurements: this.#measurements,
        summaryOf: (name) => around.summaryOf(name),
        demandedAt: this.#demandedAt,
        inClosedWindow: (member) => around.inClosedWindow(member),
        stray: this.#strays.found,
        budget: around.slots.available(this.#writes, this.wake),
      },
      now,
    );
    const { status, actions, demand } = result;
    if (rollout.status?.change && !status.change) tracker.pruneHeads();
    this.#memory = result.memory;
    if (!status.change && tracker.members.size < ROSTER_KEPT_FROM) this.#memory.roster = undefined;
    this.store.plan(status);
    this.#awaited = result.awaited;
    this.#announcer.update(status.phase === 'Complete' && !status.change ? undefined : result.holds);
    this.#ask(term, result.ask, status);
    this.#inquiry?.reread(result.reread);
    for (const check of result.measure) this.#measure(check);
    for (const name of demand?.rollouts ?? []) around.demand(name, demand?.at ?? now);
    this.#summarise(status);

    const cleared = this.#keepRolloutCurrent(term, status, actions, now);
    this.#blocked = !cleared && actions.length > 0;
    for (const action of actions) if (cleared || isPrompt(action.request)) this.#send(term, action);
    this.#pacer.runAt(result.wakeAt);
    // Sync windows open on the minute, with no event.
    if (status.phase !== 'Complete' || status.change || status.exclusions)
      this.#pacer.runAt((Math.floor(now / MINUTE_MS) + 1) * MINUTE_MS);
  }

  /** Makes the one call about the WaveRollout that is most needed, and says whether the plan may be acted on meanwhile. */
  #keepRolloutCurrent(
    { signal, since }: Term,
    status: RolloutStatus,
    actions: readonly Action[],
    now: number,
  ): boolean {
    const { unsaved } = this.store;
    const acting = actions.some(({ request }) => !isPrompt(request));
    const unconfirmed = acting && now - this.#confirmedAt > CONFIRM_AFTER_MS;
    // A member in another shard may arrive with any part of a change, so look when it starts and when it has settled.
    const dueAt = Math.max(
      since,
      Date.parse(status.change?.startedAt ?? '') || 0,
      this.#answers?.waiting ? 0 : (this.#answers?.round ?? 0),
    );
    const strayDue = this.#strays.found ? this.#strays.checkedAt + STRAY_RECHECK_MS : Infinity;
    const unsharded = (!!status.change && this.#strays.checkedAt < dueAt) || strayDue <= now;
    const saveAt = unsaved === 'details' && !unconfirmed ? this.#savedAt + DETAILS_EVERY_MS : unsaved ? 0 : Infinity;
    if (unsharded)
      this.#call(
        async () => void (this.#strays = { checkedAt: now, found: await findStray(this.around, this.name, signal) }),
      );
    else if (unconfirmed && unsaved !== 'decisions')
      this.#call(() => this.store.reload(signal).then(() => void (this.#confirmedAt = now)));
    else if (saveAt <= now) this.#call(() => this.#save(signal, now));
    else if (this.store.annotationChanges) this.#call(() => this.store.annotate(signal));
    else this.#pacer.runAt(Math.min(saveAt, strayDue));
    return unsaved !== 'decisions' && !unconfirmed && !unsharded;
  }

  #call(call: () => Promise<void>): void {
    if (this.#calling) return;
    this.#calling = true;
    const done = () => {
      this.#calling = false;
      if (this.#blocked) this.#pacer.hurry();
      const { unsaved = 'details', annotationChanges } = this.store;
      this.#planSoon(unsaved !== 'details' || !!annotationChanges);
    };
    call().then(done, (err: unknown) => {
      if (this.around.term()) this.#log.warn({ err }, 'could not read or write the WaveRollout');
      setTimeout(done, RETRY_MS).unref();
    });
  }

  async #save(signal: AbortSignal, now: number): Promise<void> {
    const [{ name }, { namespace }, uid] = [this, this.around, this.store.stored?.metadata.uid];
    const saved = await this.store.save(signal);
    if (!saved) return;
    this.#savedAt = this.#confirmedAt = now;
    for (const { notification: event, ...transition } of this.#transitions.between(...saved)) {
      const { wave } = saved[1];
      this.#log.info({ reason: transition.reason, nowAtWave: wave }, 'the rollout moved on');
      this.around.events.record({ object: { kind: 'WaveRollout', namespace, name, uid }, ...transition });
      if (event) this.around.notifier.send({ event, namespace, rollout: name, wave, message: transition.message });
    }
  }

  #send(term: Term, { tracked, request, event }: Action): void {
    const { around, tracker } = this;
    const { member } = tracked;
    if (around.term() !== term) return;
    tracker.beginWrite(tracked, request, around.now());
    this.#writes++;
    void around.slots.use(async () => {
      const { outcome, refusal, error } = await send(around.client, member, request, term.signal);
      this.#writes--;
      tracker.endWrite(tracked, outcome, around.now());
      const fields = { member: member.name, action: request.action };
      if (refusal && !term.signal.aborted) {
        tracked.refused = { until: around.now() + RETRY_MS, message: refusal };
        this.#log.warn({ ...fields, err: error }, 'a write to a member did not land');
      } else if (outcome === 'stored' && event) {
        around.events.record(memberNotice(member, event));
        this.#log.info({ ...fields, reason: event.reason }, 'wrote to a member');
      }
      // One pass for a whole batch of writes.
      this.#planSoon(this.#writes === 0);
    });
  }

  #ask({ signal }: Term, round: Plan['ask'], { exclusions }: RolloutStatus = {}): void {
    if (round?.startedAt === this.#inquiry?.round.startedAt) return;
    this.#inquiry?.stop();
    this.#inquiry = undefined;
    if (!round) return;
    const all = [...this.tracker.members.values()].map(({ member }) => member);
    const members = all.filter((member) => !member.deleting && !exclusions?.some((each) => excludes(each, member)));
    const onAnswers = (answers: Answers) => {
      this.#answers = answers;
      this.wake();
    };
    this.#inquiry = new Inquiry({ around: this.around, round, tracker: this.tracker, members, signal, onAnswers });
    void this.#inquiry.run();
  }

  #measure({ key, query }: Plan['measure'][number]): void {
    if (this.#measuring.has(key)) return;
    this.#measuring.add(key);
    const startedAt = this.around.now();
    void this.around.prometheus.query(query).then((result) => {
      this.#measuring.delete(key);
      this.#measurements.set(key, { startedAt, ...result });
      this.wake();
    });
  }

  #summarise({ reason }: RolloutStatus): void {
    const before = JSON.stringify(this.summary);
    const { checkedAt = 0 } = this.#memory;
    const root = this.#answers && !this.#answers.waiting ? this.#answers.root : this.#summary?.root;
    this.#summary = { dependsOn: [], complete: reason === 'Complete', checkedAt, root };
    this.#dirty = false;
    if (JSON.stringify(this.summary) !== before) this.around.summaryChanged(this.name);
  }
}
