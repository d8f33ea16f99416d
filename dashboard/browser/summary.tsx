import type { RolloutView } from '../protocol.js';
import { Age, Badge, Message } from './text.js';

export function phaseOf({ exists, status }: RolloutView): string {
  if (!exists) return 'Missing';
  return status.reason === 'NeedsApproval' ? status.reason : (status.phase ?? 'New');
}

export const Phase = ({ view }: { view: RolloutView }) => <Badge name={phaseOf(view)} />;

/** Why the rollout waits, and since when. */
export function Summary({ view: { exists, observed, status } }: { view: RolloutView }) {
  return (
    <p class="summary">
      <Message text={status.message} />
      {status.since && (
        <span class="muted">
          {status.phase === 'Complete' ? ' · for ' : ' · waiting '}
          <Age time={status.since} />
        </span>
      )}
      {exists && !observed && <span class="problem"> Wavegate has not yet looked at the present spec.</span>}
    </p>
  );
}
