import { WAVE_LABEL } from '../api/names.js';
import { CHECK_WAVEGATE } from './failures.js';
import { commandLine, type Ref } from './rollouts.js';

/** What a person can do about a reason. `app` is the member that it is about, and `wave` the wave. */
export function cureFor(reason: string, rollout: Ref, app: string, wave?: string): string | undefined {
  const run = (verb: string, flags?: string) => commandLine(verb, rollout, flags);
  const leaveOut = `go on without it: ${run('exclude', `--app ${app} --reason TEXT`)}`;
  switch (reason) {
    case 'NoRollout':
      return `create the WaveRollout ${rollout.name} in namespace ${rollout.namespace}, or correct the label`;
    case 'NoWave':
      return `set its label ${WAVE_LABEL} to one of the rollout's waves`;
    case 'Unobserved':
    case 'Unseen':
      return `if this lasts, Wavegate is down or does not watch this namespace or shard; ${CHECK_WAVEGATE}`;
    case 'Paused':
      return run('resume');
    case 'NeedsApproval':
      return `look at ${run('diff', `--wave ${wave}`)}, then ${run('approve')}`;
    case 'Soaking':
    case 'Checking':
    case 'Settling':
    case 'Dependency':
    case 'MaxUpdate':
      return `wait, or skip this wait with ${run('promote')}`;
    case 'Unapplied':
      return `sync the parent or wait for its sync window, or skip this wait with ${run('promote')}`;
    case 'EmptyWave':
      return `give wave ${wave} a member or allowEmpty, or skip it once with ${run('promote')}`;
    case 'CheckInconclusive':
      return `make the query give data, or skip the checks with ${run('promote')}`;
    case 'CheckFailed':
      return `send a fix or a revert, measure again with ${run('retry')}, or ${run('rollback')}`;
    case 'SyncFailed':
      return `send a fix or a revert, sync again with ${run('retry')}, or ${run('rollback')}`;
    case 'MembersFailed':
    case 'Degraded':
    case 'DeadlineExceeded':
      return `send a fix or a revert, or ${run('rollback')}, or ${leaveOut}`;
    case 'RolledBack':
      return `send a new change, or try this one again with ${run('retry')}`;
    case 'Discarded':
      return `revert it at its source, or deliver it after all with ${run('retry')}`;
    case 'CorruptRecord':
      return `apply ${app} again, or clear the record with ${run('discard', `--app ${app}`)}`;
    case 'ManualSync':
      return `sync it with \`argocd app sync ${rollout.namespace}/${app}\``;
    case 'SyncWindow':
      return `wait for the window to open, or ${leaveOut}`;
    case 'Queued':
      return `wait, or send everything on now with ${run('promote', '--full')}`;
    case 'Syncing':
    case 'Progressing':
    case 'Comparing':
    case 'Missing':
    case 'OutOfSync':
    case 'Suspended':
    case 'HealthUnknown':
    case 'SyncUnknown':
      return `wait for ${app}, or ${leaveOut}`;
    default:
      return reason.endsWith('Error') ? `fix what Argo CD reports for ${app}, or ${leaveOut}` : undefined;
  }
}
