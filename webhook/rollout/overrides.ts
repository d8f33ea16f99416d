import { timeOf } from '../argo/syncs.js';
import type { Draft } from './draft.js';
import type { Standing, Test } from './lineup.js';
import type { Hold } from './member.js';
import { verify } from './nudging.js';
import { hasMoved } from './pins.js';
import { isAhead, isVerified } from './ready.js';
import { because, REASONS, type Reason } from './reasons.js';
import { deliver } from './release.js';
import { hasDrifted } from './standing.js';

// What is done to members out of turn.

const PROMOTED = because('Promoted', 'Released out of turn by `wavegate promote --app`');
const DISCARDED = because('Discarded', 'Its held change was discarded, and stays so until its writer changes it');
/** Argo CD looks at a sync that a window blocks only when it next refreshes the member. */
const WINDOW_POLL_MS = 30_000;

/** Drops what has expired, or was meant for a change that has since been replaced. */
export function expire(draft: Draft): void {
  const { status, digest } = draft;
  const kept = <T>(items: T[] | undefined) => (items?.length ? items : undefined);
  status.exclusions = kept(status.exclusions?.filter(({ until }) => !draft.reached(timeOf(until))));
  status.promotedApps = kept(
    status.promotedApps?.filter((app) => draft.tracker.members.get(app.name)?.member.intent === app.digest),
  );
  if (status.skipped?.digest !== digest || hasMoved(draft, status.skipped.revisions)) status.skipped = undefined;
  if (!status.discardedRevisions) return;
  const reported = new Set(draft.filter(Boolean).flatMap(({ member }) => member.revisions));
  // A member that Argo CD is comparing reports nothing, and may be the only one on that track.
  if (draft.some(({ member }) => member.revisions.length === 0)) return;
  status.discardedRevisions = kept(status.discardedRevisions.filter((revision) => reported.has(revision)));
}

/** Releases the members named by `promote --app`: the spec, then the sync that follows from it. */
export function promoteApps(draft: Draft): void {
  const { status } = draft;
  const pending = status.promotedApps?.filter(({ name }) => {
    const standing = draft.find(name);
    if (!standing) return false;
    const { member, tracked } = standing;
    if (standing.held ?? standing.queued) {
      standing.amend({ wait: REASONS.Releasing });
      const held = member.hold?.active ? REASONS.SpecHeld : REASONS.CommitHeld;
      deliver(draft, { member, tracked, held }, member.revisions, true, PROMOTED);
      return true;
    }
    const syncing = member.running && member.lastSync?.ofLiveSpec;
    return (
      !!tracked.writing ||
      (!syncing && (!member.compared || (member.sync === 'OutOfSync' && member.autoSync && isAhead(member))))
    );
  });
  status.promotedApps = pending?.length ? pending : undefined;
}

/** Asks the same of the members whose hold passes a test, a wave at a time. Says whether there were any. */
function inTurn(
  draft: Draft,
  groups: readonly (readonly Standing[])[],
  action: 'discard' | 'forget' | 'restore',
  test: (hold: Hold, name: string) => unknown,
): boolean {
  return groups.some((members) => {
    const due = members.filter(({ name, member: { hold } }) => hold && test(hold, name));
    for (const standing of due) draft.act(standing, { action }, action === 'discard' ? DISCARDED : undefined);
    return due.length > 0;
  });
}

/** Discards last wave first, so that stopping halfway never leaves a later wave with a change that the earlier ones lack. */
export function discard(draft: Draft): Reason | undefined {
  const { status } = draft;
  const { discarding, restoring } = status;
  if (!discarding && !restoring) return undefined;
  const groups = [...draft.waves.map(({ members }) => members), draft.unplaced];
  if (discarding) {
    const { app, digest, forget } = discarding;
    const each = (action: 'discard' | 'forget', test: (hold: Hold) => unknown) =>
      inTurn(draft, groups.toReversed(), action, (hold, name) => (app ?? name) === name && test(hold));
    // A newer change ends the discard. Forgetting comes last because it looks like one, and spares what is not discarded.
    if (
      (digest === draft.digest && each('discard', ({ active, corrupt }) => active || corrupt)) ||
      (forget && each('forget', ({ active, corrupt }) => !active && !corrupt))
    )
      return because('Discarding', 'discarding the held changes');
  } else if (inTurn(draft, groups, 'restore', ({ discarded }) => discarded))
    return because('Discarding', 'restoring the discarded changes');
  status.discarding = status.restoring = undefined;
  return undefined;
}

const mayNeedTending: Test = ({ member, trouble }) =>
  member.sync === 'OutOfSync' && (trouble ?? member.running ?? !isVerified(member));

/** Does for members what Argo CD would if the webhook could tell their case from a new commit. */
export function tend(draft: Draft): void {
  for (const standing of draft.filter(mayNeedTending)) {
    const { member, tracked } = standing;
    const { running } = member;
    const closed = () => draft.snapshot.inClosedWindow(member);
    if (running) {
      if (running.blockedByWindow && !closed() && draft.reached(tracked.answeredAt + WINDOW_POLL_MS))
        draft.refresh(standing);
    } else if (!member.autoSync || !isAhead(member)) continue;
    else if (!isVerified(member)) verify(draft, standing);
    else if (
      member.selfHeal &&
      member.syncable &&
      standing.trouble === REASONS.OutOfSync &&
      hasDrifted(standing) &&
      !closed()
    ) {
      draft.act(
        standing,
        { action: 'sync', revisions: member.revisions },
        because('Healed', 'Healing drift at revisions that it already ran'),
      );
    }
  }
}
