import type { RolloutStatus } from '../../api/rollout-status.js';
import type { Choice } from './dialog.js';

export interface Action {
  readonly label: string;
  /** Why it does not apply to the rollout as it stands. */
  readonly inapplicable?: string;
  readonly explanation: string;
  readonly choice: Choice;
}

function action(label: string, explanation: string, choice: Omit<Choice, 'label'>, inapplicable?: string | false) {
  return { label, explanation, choice: { label, ...choice }, inapplicable: inapplicable || undefined };
}

/** What can be done to the whole rollout. Approval is apart, as it starts from a diff. */
export function actionsFor({ paused, phase, reason, message, since, change, rollback }: RolloutStatus): Action[] {
  return [
    paused
      ? action('Resume', 'Held changes go out again, wave by wave.', { command: { verb: 'resume' } })
      : action('Pause', 'Nothing more is released until you resume. Syncs under way go on.', {
          command: { verb: 'pause' },
        }),
    action(
      'Promote',
      `Skip the present wait: ${message}.`,
      { command: { verb: 'promote', since } },
      (phase === 'Complete' && 'The rollout is not waiting.') ||
        (reason === 'NeedsApproval' && 'The wait is for approval: use Approve.') ||
        (!!(paused ?? rollback) && 'Promote does not end a pause or a rollback.'),
    ),
    action(
      'Promote fully',
      'The newest change goes to every wave, past all soaks, checks and approvals.',
      { command: { verb: 'promote', full: true }, danger: true },
      (!change || !!rollback) && 'No change is under way.',
    ),
    action(
      'Retry',
      'Run failed syncs and checks again, and end a rollback or a discard.',
      { command: { verb: 'retry' } },
      phase === 'Complete' && 'The rollout is complete.',
    ),
    action(
      'Roll back',
      'Every member that has the latest change is synced back to what it ran before. Git is left as it is.',
      { command: { verb: 'rollback' }, danger: true },
      !!rollback && 'The rollout is rolled back already.',
    ),
  ];
}
