import { STATUS_FORMAT, type Condition, type RolloutStatus, type WaveStatus } from '../../api/rollout-status.js';
import { timeOf } from '../argo/syncs.js';
import { iso, waitOf, type Draft, type Wave } from './draft.js';
import type { Standing, Test } from './lineup.js';
import { isFailure } from './failures.js';
import { because, plural, REASONS, type Reason } from './reasons.js';
import { isReady } from './standing.js';

/** The status grows with the number of waves, and never with the number of members. */
const MEMBERS_LISTED = 5;
const STALLED_AFTER_MS = 30 * 60_000;

/** What stops a rollout, and in which wave. */
export interface Blocker extends Reason {
  readonly wave?: Wave;
}

/** What is to be said of a member that is not simply Ready. */
function reasonOf({ held, trouble, failed, excused, queued }: Standing, wait: Reason | undefined): Reason | undefined {
  const own =
    held && !failed
      ? because(wait?.reason ?? held.reason, wait ? `${held.message}: ${wait.message}` : held.message)
      : trouble;
  if (wait === REASONS.RolledBack) return wait;
  if (excused && own) return because(excused.reason, `${excused.message}; ${own.message}`);
  return own ?? (excused?.reason === 'Excluded' ? excused : queued);
}

function listed(members: readonly Standing[]) {
  const rank = (each: Standing) => (each.failed ? 0 : each.excused ? 1 : each.trouble && !each.held ? 2 : 3);
  const first: Standing[][] = [[], [], [], []];
  for (const each of members) {
    const group = !isReady(each) || each.excused?.reason === 'Excluded' ? first[rank(each)] : undefined;
    if (group && group.length < MEMBERS_LISTED) group.push(each);
  }
  return first.flat().slice(0, MEMBERS_LISTED);
}

function countsOf(members: readonly Standing[]) {
  const counts = { members: members.length, ready: 0, held: 0, updating: 0, failed: 0, excluded: 0 };
  for (const each of members) {
    if (each.excused?.reason === 'Excluded') counts.excluded++;
    else if (each.failed) counts.failed++;
    else if (each.held) counts.held++;
    else if (each.trouble) counts.updating++;
    else counts.ready++;
  }
  return counts;
}

const isRolledBack: Test = ({ wait }) => wait === REASONS.RolledBack;
const isWaiting: Test = ({ held, excused }) => held && !excused;

function phaseOf(wave: Wave, blocker: Blocker | undefined): WaveStatus['phase'] {
  const { state, members, lineup } = wave;
  if (lineup.where(isRolledBack).length > 0) return 'RolledBack';
  if (blocker?.wave !== wave) {
    if (lineup.where(isWaiting).length > 0) return 'Waiting';
    return state.readySince || members.length === 0 ? 'Ready' : state.failed > 0 ? 'Failed' : 'Progressing';
  }
  if (isFailure(blocker)) return 'Failed';
  if (blocker.reason === 'NeedsApproval') return 'NeedsApproval';
  if (state.soakEndsAt ?? blocker.reason.startsWith('Check')) return 'Soaking';
  return state.updating > 0 || state.held === 0 ? 'Progressing' : 'Waiting';
}

function reportWave(wave: Wave, blocker: Blocker | undefined): void {
  const { state, lineup } = wave;
  const [waiting] = lineup.where(isWaiting);
  const why = blocker?.wave === wave ? blocker : waiting && waitOf(wave, waiting);
  const blockers = lineup
    .derive(listed)
    .map((each) => ({ name: each.name, ...(reasonOf(each, waitOf(wave, each)) ?? REASONS.Comparing) }));
  Object.assign(state, lineup.derive(countsOf), {
    reason: why?.reason,
    message: why?.message,
    blockers: blockers.length ? blockers : undefined,
  });
  state.phase = phaseOf(wave, blocker);
}

function rolloutPhase({ paused }: RolloutStatus, blocker: Blocker | undefined): NonNullable<RolloutStatus['phase']> {
  if (blocker?.reason === 'RollingBack' || blocker?.reason === 'RolledBack') return blocker.reason;
  if (paused) return 'Paused';
  return blocker ? (isFailure(blocker) ? 'Halted' : 'Progressing') : 'Complete';
}

function isStalled(draft: Draft, before: RolloutStatus): boolean {
  const { status, now } = draft;
  if (!status.change || status.phase === 'Complete') return false;
  const soaked = before.reason === 'Soaking' && status.reason !== 'Soaking';
  const advanced = status.waves?.some(
    ({ name, ready }) => ready > (before.waves?.find((wave) => wave.name === name)?.ready ?? 0),
  );
  if (advanced || soaked || status.wave !== before.wave) status.change.progressAt = iso(now);
  return status.reason !== 'Soaking' && draft.reached(timeOf(status.change.progressAt) + STALLED_AFTER_MS);
}

/** Writes the outcome of the pass into the status. */
export function report(draft: Draft, blocker: Blocker | undefined): void {
  const { status, waves, unplaced, now } = draft;
  const { metadata, status: before = {} } = draft.snapshot.rollout;
  for (const wave of waves) reportWave(wave, blocker);
  const total = (count: 'members' | 'ready' | 'failed' | 'excluded') =>
    waves.reduce((sum, { state }) => sum + state[count], 0);
  const exceptions = (['failed', 'excluded'] as const).filter(total).map((count) => `; ${total(count)} ${count}`);
  const { reason, message } =
    blocker ?? because('Complete', `${plural(total('ready'), 'member')} Ready${exceptions.join('')}`);
  const listedUnplaced = unplaced
    .slice(0, MEMBERS_LISTED)
    .map(({ name, wait }) => ({ name, ...(wait ?? REASONS.Comparing) }));
  Object.assign(status, {
    formatVersion: STATUS_FORMAT,
    observedGeneration: metadata.generation,
    phase: rolloutPhase(status, blocker),
    wave: blocker?.wave?.name,
    ready: `${total('ready')}/${total('members') + unplaced.length}`,
    reason,
    message,
    since: reason === before.reason && blocker?.wave?.name === before.wave ? before.since : iso(now),
    unplaced: unplaced.length ? { members: unplaced.length, blockers: listedUnplaced } : undefined,
  } satisfies RolloutStatus);

  const holds = {
    Ready: !blocker,
    Progressing: status.phase === 'Progressing',
    Paused: !!status.paused,
    Halted: status.phase === 'Halted' || !!status.rollback,
    NeedsApproval: reason === 'NeedsApproval',
    Stalled: isStalled(draft, before),
  };
  status.conditions = Object.entries(holds).map(([type, holding]): Condition => {
    const state = holding ? 'True' : 'False';
    const last = before.conditions?.find((condition) => condition.type === type && condition.status === state);
    const why = holding || type === 'Ready' ? { reason, message } : { reason: `Not${type}`, message: '' };
    return {
      type,
      status: state,
      ...why,
      observedGeneration: metadata.generation,
      lastTransitionTime: last?.lastTransitionTime ?? iso(now),
    };
  });
}
