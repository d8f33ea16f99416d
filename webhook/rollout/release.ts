import { sameRevisions } from '../argo/spec.js';
import { grantFor, needsApproval } from './approval.js';
import { unmetDependency } from './dependencies.js';
import type { Draft, Wave } from './draft.js';
import type { Standing, Test } from './lineup.js';
import { forgetChecks, tooManyFailures } from './failures.js';
import { hasHad, keptRevisions, pinsFor } from './pins.js';
import { isAhead, wantsNewerRetry } from './ready.js';
import { because, REASONS, type Reason } from './reasons.js';
import {
  beginTurn,
  catchUp,
  lagging,
  mayBeReverted,
  rereadsParents,
  startRound,
  unanswered,
  unapplied,
  unsettled,
  watchCommits,
} from './settle.js';
import { hasReceived, restraint } from './standing.js';
import { OVERTAKEN, SUPERSEDED, Vetting } from './vetting.js';
import { isFirst, share } from './waves.js';

/** After this many rounds that newer commits overtook, the wave is pinned to the commits of the next. */
const PIN_AFTER_ROUNDS = 2;
const NEXT = because('Releasing', 'its release is about to be sent');
const NO_PLACE = because('MaxUpdate', 'as many members are updating as maxUpdate allows');
const REVIVES = because(
  'DiscardedEarlier',
  'its change contains one that was discarded in an earlier wave; revert that at its source, or run `wavegate retry`',
);

const TERMINATED = because('Terminated', 'A newer change replaces the sync that was waiting');

function endSync(draft: Draft, standing: Pick<Standing, 'member' | 'tracked'>): boolean {
  return !!standing.member.running?.terminable && draft.act(standing, { action: 'terminate' }, TERMINATED);
}

/** Gives a member what is held for it: first its spec, and the commit on a later pass, so that the two never mix. */
export function deliver(
  draft: Draft,
  standing: Pick<Standing, 'held' | 'member' | 'tracked'>,
  revisions: readonly string[],
  vetted: boolean,
  why: Reason,
): boolean {
  if (standing.held !== REASONS.SpecHeld) {
    if (wantsNewerRetry(standing.member)) return endSync(draft, standing);
    const event = because(
      why.reason,
      `${why.message}: syncing to ${revisions.map((each) => each.slice(0, 12)).join(', ')}`,
    );
    return !standing.member.running && draft.act(standing, { action: 'sync', revisions }, event);
  }
  // A promotion delivers all that is held, and a wave's turn only what is in the batch.
  const { batch } = draft.status;
  const request = {
    action: 'release',
    vetted,
    batch: batch?.sealed && why.reason === 'Released' ? batch.at : undefined,
  } as const;
  return draft.act(standing, request, because(why.reason, `${why.message}: its held spec is live`));
}

function once(decide: () => Reason | undefined): () => Reason | undefined {
  let verdict: { reason?: Reason } | undefined;
  return () => (verdict ??= { reason: decide() }).reason;
}

/** The turn of a wave whose earlier waves have all passed. */
class Turn {
  readonly #vetting: Vetting;
  readonly #limit: number;
  #updating: number;
  /** Those of them that hold nothing more, or have been given a place in this turn. */
  #busy: number;
  #able = false;
  #released = false;

  constructor(
    private readonly draft: Draft,
    private readonly wave: Wave,
  ) {
    const { maxUpdate } = wave.policy;
    this.#vetting = new Vetting(draft, wave);
    this.#limit = maxUpdate === undefined ? Infinity : Math.max(1, share(maxUpdate, wave));
    const updating = wave.members.filter((each) => each.updating && !each.excused);
    this.#updating = updating.length;
    this.#busy = updating.filter(({ held }) => !held).length;
  }

  run(due: readonly Standing[]): void {
    for (const standing of due) {
      const wait =
        this.#halted(standing) ??
        this.#revivesDiscarded(standing) ??
        this.#inClosedWindow(standing) ??
        this.#unapproved(standing) ??
        this.#noPlace(standing) ??
        this.#unsettled() ??
        unapplied(this.draft, [standing]) ??
        this.#release(standing);
      standing.amend({ wait });
    }
    const { draft, wave } = this;
    if (!this.#able) {
      draft.memory.able = undefined;
      if (this.#updating === 0) watchCommits(draft);
    }
    if (due.some(({ wait }) => wait === SUPERSEDED)) this.#dropPins();
    const idle = !this.#released && !due.some(({ wait }) => wait === NEXT || wait?.reason === 'Refreshing');
    const overtaken = due.some(({ wait }) => wait === OVERTAKEN || wait === SUPERSEDED);
    if (overtaken && idle) startRound(draft, 'commit', (draft.memory.round?.overtaken ?? 0) + 1);
    if (!this.#released) return;
    // Whatever passed before has not seen this release.
    for (const later of draft.waves.slice(wave.index)) forgetChecks(later);
  }

  readonly #failures = once(() => tooManyFailures(this.wave));

  /** A halt stops a change from spreading. What comes for a member that has failed or has the change is a fix or a revert. */
  #halted(standing: Standing): Reason | undefined {
    return standing.failed || hasReceived(standing, this.wave) ? undefined : this.#failures();
  }

  readonly #discarded = once(() => {
    const earlier = this.draft.filter(
      ({ member }) => member.hold?.discarded,
      this.draft.waves.slice(0, this.wave.index),
    );
    return earlier.length > 0 && !this.draft.skips(REVIVES.reason) ? REVIVES : undefined;
  });

  /** A new member's spec comes from the same template as the discarded ones. */
  #revivesDiscarded({ member, held }: Standing): Reason | undefined {
    const suspect = member.hold?.revives || (held === REASONS.FirstSyncHeld && (member.set ?? member.trackedBy));
    return suspect ? this.#discarded() : undefined;
  }

  /** A sync started inside a window would wait there, past any revert, and keep manual syncs out. */
  #inClosedWindow({ member }: Standing): Reason | undefined {
    return this.draft.snapshot.inClosedWindow(member) ? REASONS.SyncWindow : undefined;
  }

  readonly #needsApproval = once(() => needsApproval(this.wave));

  #unapproved(standing: Standing): Reason | undefined {
    return this.wave.policy.approval && !grantFor(this.draft, this.wave, standing) ? this.#needsApproval() : undefined;
  }

  #noPlace({ excused, updating, trouble }: Standing): Reason | undefined {
    if (excused) return undefined;
    // A member that is stuck on the last change has a place already, and its fix must not wait for others like it.
    const stuck = updating && trouble !== REASONS.Comparing;
    const taken = stuck ? this.#busy : this.#updating - Number(updating);
    if (taken >= this.#limit) return NO_PLACE;
    this.#busy++;
    if (!updating) this.#updating++;
    return undefined;
  }

  readonly #unsettled = once(() => {
    const { draft, wave } = this;
    this.#able = true;
    beginTurn(draft, wave.name);
    const waiting = unmetDependency(draft) ?? (isFirst(draft, wave) ? undefined : unsettled(draft));
    // Syncs that began in the same second as the last good one could not be told from it in a rollback.
    // A later wave that fails takes this one back to its own good time.
    const goodAt = Math.max(...draft.waves.slice(wave.index).map((each) => each.goodAt));
    return waiting ?? (draft.reached(Math.min(goodAt, draft.now - 1) + 1000) ? undefined : NEXT);
  });

  readonly #lagging = once(() => lagging(this.draft, this.draft.snapshot.trustedSince));

  readonly #unanswered = once(() => unanswered(this.draft));

  /** The first wave does not wait for its owners, unless what they wrote has been waiting itself. */
  #unconfirmed(standing: Standing): Reason | undefined {
    const { draft, wave } = this;
    if (isFirst(draft, wave)) {
      if (!mayBeReverted(draft, standing)) return undefined;
      const waiting = this.#unanswered();
      if (waiting) return waiting;
    }
    return rereadsParents(draft, standing) ? NEXT : undefined;
  }

  /** The revisions that something has fixed for the member, in place of the newest. */
  #pinned(standing: Standing): readonly string[] | undefined {
    const { draft } = this;
    const { round } = draft.memory;
    const grant = grantFor(draft, this.wave, standing);
    const fixed = restraint(draft, standing)?.revisions ?? (grant && keptRevisions(standing.member, grant.revisions));
    if (fixed || !round || round.overtaken < PIN_AFTER_ROUNDS) return fixed;
    const revisions = keptRevisions(standing.member, pinsFor(draft, [standing], round.heads));
    return hasHad(standing.tracked, revisions, round.startedAt) ? undefined : revisions;
  }

  #isInRound({ member, tracked }: Standing): boolean {
    const { round } = this.draft.memory;
    if (!round || tracked.movedAt <= round.startedAt) return true;
    return member.tracks.every(({ id }, index) => round.heads.get(id)?.revision === member.revisions[index]);
  }

  #release(standing: Standing): Reason | undefined {
    const { draft, wave } = this;
    const { member, tracked } = standing;
    if (tracked.refused && !draft.reached(tracked.refused.until)) return because('Refused', tracked.refused.message);
    if (!draft.hasBudget) return NEXT;
    const pinned = this.#pinned(standing);
    const revisions = pinned ?? member.revisions;
    let vetted = false;
    if (standing.held === REASONS.SpecHeld) {
      const waiting = this.#unconfirmed(standing);
      if (waiting) return waiting;
      vetted =
        sameRevisions(revisions, member.revisions) &&
        this.#isInRound(standing) &&
        this.#vetting.isVetted(standing, revisions);
    } else {
      const waiting =
        catchUp(draft, standing) ??
        (pinned || this.#isInRound(standing) || isFirst(draft, wave) ? undefined : OVERTAKEN) ??
        this.#vetting.vet(standing, revisions, !!pinned);
      if (waiting) return waiting;
    }
    const waiting = this.#lagging();
    if (waiting) return waiting;
    if (!deliver(draft, standing, revisions, vetted, because('Released', `It is the turn of wave ${wave.name}`)))
      return NEXT;
    this.#released = true;
    // The rest of the wave has yet to see a commit that went out without a round of its own.
    if (!pinned && standing.held !== REASONS.SpecHeld && !this.#isInRound(standing)) startRound(draft, 'commit');
    return REASONS.Releasing;
  }

  #dropPins(): void {
    const { status } = this.draft;
    status.batch = status.fullPromotion = this.wave.state.approval = undefined;
  }
}

/** Ends a sync that would otherwise go on with something that has been replaced. A retry yields to a commit only in its turn. */
function endStaleSync(draft: Draft, standing: Standing): void {
  const { member } = standing;
  const { running, lastSync } = member;
  if (!running?.automated) return;
  const stale = lastSync?.ofLiveSpec
    ? running.blockedByWindow && member.revisions.length > 0 && isAhead(member)
    : running.blockedByWindow || (running.retrying && member.retriesLatest);
  if (stale) endSync(draft, standing);
}

const isRunning: Test = ({ member }) => member.running;
const isDue: Test = ({ held, wait }) => held && !wait;

/** Releases what a wave holds, as far as its rules allow, and notes on each other member what it waits for. */
export function releaseWave(draft: Draft, wave: Wave): void {
  for (const standing of wave.lineup.where(isRunning)) endStaleSync(draft, standing);
  const due = wave.lineup.where(isDue);
  if (due.length > 0) new Turn(draft, wave).run(due);
  else if (draft.memory.able?.turn === wave.name) draft.memory.able = undefined;
}
