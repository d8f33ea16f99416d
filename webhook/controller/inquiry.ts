import { setTimeout as sleep } from 'node:timers/promises';
import type { ManagedResource } from '../argo/application.js';
import { keyText } from '../argo/owners.js';
import type { Tracker } from '../rollout/tracker.js';
import type { Member } from '../rollout/member.js';
import { heldOn } from '../rollout/ready.js';
import type { Answers, Round } from '../rollout/snapshot.js';
import { memberNotice } from './announcer.js';
import { askParent } from './ask-parent.js';
import { askSet } from './ask-set.js';
import type { Asking, Reply } from './asking.js';
import { ancestry, memberKey, traceLineage, type Owner } from './lineage.js';
import { ParentReadings } from './parent-readings.js';
import { scout } from './scout.js';
import type { Surroundings } from './surroundings.js';

const RETRY_MS = 1000;
/** On a busy repository a parent moves on while the others answer. After so many tries its answer counts as fresh. */
const MOST_MOVES = 2;

export interface InquiryOptions {
  readonly around: Surroundings;
  readonly round: Round;
  readonly tracker: Tracker;
  /** The members whose owners are to be asked. */
  readonly members: readonly Member[];
  readonly signal: AbortSignal;
  readonly onAnswers: (answers: Answers) => void;
}

/** Asks the owners of a rollout's members, from the top down, whether they have written all that they are going to. */
export class Inquiry {
  readonly #stop = new AbortController();
  readonly #observers = new Map<string, (member: Member) => void>();
  #readings?: ParentReadings;
  /** How many readings in a row have found that a parent had moved on. */
  #moves = 0;

  constructor(private readonly options: InquiryOptions) {}

  get round(): Round {
    return this.options.round;
  }

  saw(member: Member): void {
    this.#observers.get(member.name)?.(member);
  }

  reread(parents: ReadonlySet<string>): void {
    this.#readings?.reread(parents);
  }

  stop(): void {
    this.#stop.abort();
  }

  async run(): Promise<void> {
    const whole = AbortSignal.any([this.#stop.signal, this.options.signal]);
    while (!whole.aborted) {
      const attempt = new AbortController();
      try {
        const moves = await this.#ask(AbortSignal.any([whole, attempt.signal]));
        if (moves.length === 0) return;
        await Promise.race(moves.map((moved) => moved()));
        this.#publish({ waiting: "asking the members' owners again, because a parent has moved on" });
      } catch (err) {
        if (whole.aborted) return;
        this.options.around.log.warn({ err }, "could not ask the members' owners");
        this.#publish({ waiting: "the members' owners could not be read; Wavegate's log says why" });
        await sleep(RETRY_MS, undefined, { signal: whole }).catch(() => {});
      } finally {
        attempt.abort();
      }
    }
  }

  #publish(answers: Partial<Answers>): void {
    if (this.#stop.signal.aborted) return;
    this.options.onAnswers({ round: this.round.startedAt, asOf: 0, unapplied: new Set(), tracks: [], ...answers });
  }

  /** Publishes the answers, and returns the ways to learn that they have changed. */
  async #ask(signal: AbortSignal): Promise<(() => Promise<unknown>)[]> {
    const { around, members, tracker } = this.options;
    const { client, argoNamespace, now } = around;
    const startedAt = now();
    const trackingLabel = await around.trackingLabel();
    const { owners, ownerless } = await traceLineage(client, members, { argoNamespace, trackingLabel, signal });
    const waits = new Map<string, string>();
    const showWait = () => waits.size > 0 && !signal.aborted && this.#publish({ waiting: [...waits.values()][0] });
    const isHeld = (name: string) => {
      const member = tracker.members.get(name)?.member;
      return !!member && !!heldOn(member, tracker.isMember);
    };
    const isMember = ({ kind, namespace, name = '' }: ManagedResource) =>
      kind === 'Application' && namespace === around.namespace && tracker.isMember(name);
    const asking: Asking = {
      client,
      signal,
      now,
      scope: this.round.scope,
      deploying: members.some(({ lastSync }) => !lastSync),
      waitFor(owner, what) {
        if (what) waits.set(keyText(owner), `the ${owner.kind} ${owner.name} ${what}`);
        else waits.delete(keyText(owner));
        showWait();
      },
      report: (parent, event) => around.events.record(memberNotice(parent, event)),
      observe: (name, listener) => {
        this.#observers.set(name, listener);
        return () => this.#observers.get(name) === listener && this.#observers.delete(name);
      },
      writtenLast: (set) => tracker.writtenLast.get(set),
      caughtUp: (sentAt) => (tracker.caughtUpAt = Math.max(tracker.caughtUpAt, sentAt)),
      holds: (child) =>
        (isMember(child) && isHeld(child.name ?? '')) ||
        owners.some(
          (owner) =>
            [...ancestry(owner)].some(({ id }) => id === keyText(child)) &&
            owner.members.some(({ name }) => isHeld(name)),
        ),
      holdsFromParent: (child) => isMember(child) && !!tracker.members.get(child.name ?? '')?.member.hold?.fromParent,
      inClosedWindow: (parent) => around.inClosedWindow(parent),
      concerns: (child) => isMember(child) || owners.some(({ id }) => id === keyText(child)),
    };

    // No reply means that the owner's own parent has yet to write it.
    const replies = new Map<Owner, Promise<Reply | undefined>>();
    const ask = async (owner: Owner) => {
      const above = owner.above && (await replyOf(owner.above));
      if (owner.above && (!above || above.deferred?.has(owner.id))) return undefined;
      return owner.key.kind === 'Application' ? askParent(asking, owner.key) : askSet(asking, owner);
    };
    const replyOf = (owner: Owner): Promise<Reply | undefined> =>
      replies.get(owner) ?? replies.set(owner, ask(owner)).get(owner)!;
    const all = await Promise.all(owners.map(replyOf));

    // What a parent has deferred is not there to be asked yet.
    const children = all.flatMap(
      (reply) => reply?.children?.filter((each) => !reply.deferred?.has(keyText(each))) ?? [],
    );
    const [member] = members;
    const scouted = asking.deploying && member ? await scout(asking, children, member) : undefined;

    const roots = owners.filter(({ above }) => !above);
    const askable = !ownerless && roots.length === 1 && ![...all, scouted].some((reply) => reply?.cannotAnswer);
    const unapplied = owners.flatMap((owner, index) =>
      owner.members.filter((member) => all[index]?.deferred?.has(memberKey(member)) ?? !all[index]),
    );
    const readings = new ParentReadings(asking, owners, () => {
      this.#moves = 0;
      this.#publish(answers);
    });
    for (const [index, owner] of owners.entries()) {
      const { basis, readAt = 0 } = all[index] ?? {};
      if (basis) readings.add(owner, basis, startedAt, this.#moves < MOST_MOVES ? readAt : now());
    }
    this.#readings = readings;
    const answers: Partial<Answers> = {
      asOf: Math.max(0, ...[...all, scouted].map((reply) => reply?.readAt ?? 0)),
      unapplied: new Set(unapplied.map(({ name }) => name)),
      unfinished: owners.find((_, index) => all[index]?.unfinished)?.key.name,
      root: askable ? roots[0]?.id : undefined,
      tracks: all.flatMap((reply) => reply?.tracks ?? []),
      readingsAbove: readings.above,
    };
    this.#publish(answers);
    return [
      ...all.flatMap((reply) => reply?.moved ?? []),
      ...(readings.isEmpty ? [] : [() => readings.moved().then(() => this.#moves++)]),
    ];
  }
}
