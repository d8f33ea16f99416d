import { commandLine, keyOf } from '../rollouts.js';
import { someOf } from '../near-names.js';
import type { Holder, Survey } from './survey.js';

/** What is to become of held changes. */
export type Disposal = 'deliver' | 'discard';

const isPending = ({ member: { hold }, unsynced }: Holder) => unsynced || hold?.active || hold?.corrupt;
export const rolloutKey = ({ member }: Holder): string => keyOf({ namespace: member.namespace, name: member.rollout });

function about(holders: readonly Holder[], test: (holder: Holder) => unknown, problem: string): string[] {
  const names = holders.filter(test).map(({ member }) => member.name);
  return names.length > 0 ? [`${someOf(names)}: ${problem}`] : [];
}

/** What would ship at once, in no order, if the webhook went now, whatever was done to the hold records first. */
function wouldShip(holders: readonly Holder[], cure: string): string[] {
  return [
    ...about(
      holders,
      ({ resent }) => resent,
      `an ApplicationSet or parent wants another spec, and would send it again once the webhook is gone; revert it at its source${cure}`,
    ),
    ...about(
      holders,
      ({ unsynced }) => unsynced,
      `auto-sync would deploy a held commit or spec once the webhook is gone; revert it or switch auto-sync off${cure}`,
    ),
  ];
}

function undeliverable({ rollouts, holders }: Survey): string[] {
  const known = new Set(rollouts.map(({ metadata }) => keyOf(metadata)));
  const pending = new Set(holders.filter(isPending).map(rolloutKey));
  const stopped = rollouts.flatMap(({ metadata, status = {} }) => {
    if (
      !pending.has(keyOf(metadata)) ||
      !(status.paused || status.rollback || status.phase === 'Halted' || status.unplaced)
    )
      return [];
    return [`rollout ${metadata.name} cannot finish as it stands; see ${commandLine('status', metadata)}`];
  });
  const discarded = holders
    .filter(({ member }) => member.hold?.discardedFromOwner)
    .map((holder) => ({ ...holder, unsynced: false }));
  return [
    ...stopped,
    ...about(
      holders,
      (holder) => isPending(holder) && !known.has(rolloutKey(holder)),
      'there is no WaveRollout to give the order; create it',
    ),
    ...about(
      holders,
      ({ member }) => member.hold?.corrupt,
      'the hold record cannot be used; apply the member again, or clear it with `wavegate discard`',
    ),
    ...wouldShip(discarded, ', or restore it with `wavegate retry`'),
  ];
}

/** Why the webhook cannot be removed without losing a change or shipping one out of order. */
export function obstacles(found: Survey, disposal: Disposal | undefined): string[] {
  const { holders } = found;
  if (disposal === 'deliver') return undeliverable(found);
  if (disposal === 'discard') return wouldShip(holders, ', or use --deliver');
  const held = about(holders, isPending, 'changes are held; say what becomes of them with --deliver or --discard');
  return held.length > 0 ? held : wouldShip(holders, '');
}

/** Without a webhook nothing vouches for a hold record, so it can only be dropped. */
export function obstaclesWithoutWebhook({ holders }: Survey, disposal: Disposal | undefined): string[] {
  if (disposal === 'discard') return [];
  return about(
    holders,
    isPending,
    'a change is held, and with the webhook gone it cannot be delivered; drop the record with --discard, and apply the change again',
  );
}

export function reinstalled({ installers }: Survey): string[] {
  return installers
    .filter(({ autoSync }) => autoSync)
    .map(
      ({ name }) =>
        `Application ${name} syncs the install from Git and would put it back; use --keep-install and then remove the install from Git, or switch its auto-sync off`,
    );
}
