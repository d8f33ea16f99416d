import { formatDuration } from '../../api/duration.js';
import { COMMAND_PREFIX } from '../../api/names.js';
import type { RolloutObject, RolloutStatus, WaveStatus } from '../../api/rollout-status.js';
import type { Explanation } from '../../operator/explain.js';
import { CHECK_WAVEGATE } from '../../operator/failures.js';
import { nearNames, someOf } from '../../operator/near-names.js';
import type { Orphans } from '../../operator/orphans.js';
import { isObserved } from '../../operator/rollouts.js';
import { plural } from '../../webhook/rollout/reasons.js';
import { formatSelector } from '../label-selector.js';
import { fields, paragraphs, state, table, type Cell } from './table.js';
import type { Paint } from './text.js';

export interface View {
  readonly paint: Paint;
  /** The present, for ages and countdowns. */
  readonly now: number;
  /** Adds a NAMESPACE column to lists. */
  readonly allNamespaces?: boolean;
}

export const age = (time: string | undefined, now: number): string =>
  time ? formatDuration(now - Date.parse(time)) : '';
const until = (time: string, now: number) => formatDuration(Date.parse(time) - now);
const count = (value: number) => (value ? String(value) : '-');

function unobserved(rollout: RolloutObject): string | undefined {
  if (isObserved(rollout)) return undefined;
  return rollout.status ? 'Wavegate has not yet observed its latest spec' : 'Wavegate has not yet observed it';
}

const phaseOf = (rollout: RolloutObject): Cell => state((isObserved(rollout) && rollout.status?.phase) || 'Unobserved');

/** One line for each rollout. */
export function renderRollouts(rollouts: readonly RolloutObject[], { paint, now, allNamespaces }: View): string[] {
  const first = allNamespaces ? 0 : 1;
  const rows = rollouts.map((rollout) => {
    const { metadata, status = {} } = rollout;
    const { wave = '-', ready = '-', since, message = '' } = status;
    return [
      metadata.namespace,
      metadata.name,
      phaseOf(rollout),
      wave,
      ready,
      age(since, now) || '-',
      unobserved(rollout) ?? message,
    ].slice(first);
  });
  return table(['NAMESPACE', 'NAME', 'PHASE', 'WAVE', 'READY', 'FOR', 'MESSAGE'].slice(first), rows, paint);
}

function detailOf(wave: WaveStatus, status: RolloutStatus, now: number): string {
  if (wave.soakEndsAt) return `soak ends in ${until(wave.soakEndsAt, now)}`;
  const waits =
    wave.reason === 'WaitingForWave' ? `after wave ${status.wave}` : wave.name !== status.wave && wave.reason;
  const approval = wave.pending ? 'needs approval' : wave.approval && `approved by ${wave.approval.by}`;
  return [waits, approval].filter(Boolean).join('; ');
}

/** One line for each wave of a rollout. */
export function renderWaves({ status = {} }: RolloutObject, { paint, now }: View): string[] {
  const rows = (status.waves ?? []).map((wave) => [
    wave.name,
    state(wave.phase),
    `${wave.ready}/${wave.members}`,
    ...[wave.updating, wave.held, wave.failed, wave.excluded].map(count),
    detailOf(wave, status, now),
  ]);
  return table(['WAVE', 'PHASE', 'READY', 'UPDATING', 'HELD', 'FAILED', 'EXCLUDED', 'DETAIL'], rows, paint);
}

function renderSummary(rollout: RolloutObject, { paint, now }: View): string[] {
  const { metadata, status = {} } = rollout;
  const waiting = unobserved(rollout);
  const unanswered = Object.keys(metadata.annotations ?? {}).filter(
    (key) => key.startsWith(COMMAND_PREFIX) && !status.commands?.some(({ id }) => key === COMMAND_PREFIX + id),
  );
  const last = status.commands?.findLast(({ ok, verb }) => ok && verb !== 'recheck');
  const stalled = status.conditions?.some((each) => each.type === 'Stalled' && each.status === 'True');
  return fields(
    [
      ['Rollout', `${metadata.namespace}/${metadata.name}`],
      ['Phase', phaseOf(rollout)],
      ['Ready', status.ready],
      ['Reason', status.reason !== 'Complete' && status.reason && `${status.reason}, for ${age(status.since, now)}`],
      ['Message', waiting ? `${waiting}; if this lasts, ${CHECK_WAVEGATE}` : status.message],
      ['Stalled', stalled && [`no progress for ${age(status.change?.progressAt, now)}`, 'red']],
      ['Paused', status.reason !== 'Paused' && status.paused && `by ${status.paused.by}`],
      ['Promoted', status.fullPromotion && `past all soaks, checks and approvals, by ${status.fullPromotion.by}`],
      ['Steered', last && `last by ${last.by}: ${last.message}`],
      [
        'Pending',
        unanswered.length > 0 && `${plural(unanswered.length, 'command')} that Wavegate has not yet answered`,
      ],
    ],
    paint,
  );
}

/** Members that merely wait for an earlier wave are left to the counts. */
function renderBlockers({ waves = [], unplaced }: RolloutStatus, paint: Paint): string[] {
  const groups = [...waves, { name: '<none>', blockers: unplaced?.blockers }];
  const rows = groups.flatMap(({ name: wave, blockers = [] }) =>
    blockers
      .filter(({ reason }) => !/^(WaitingForWave|Paused|NeedsApproval)$/.test(reason))
      .map(({ name, reason, message }) => [name, wave, reason, message]),
  );
  return table(['MEMBER', 'WAVE', 'REASON', 'MESSAGE'], rows, paint);
}

/** All that a rollout's status says. Given its members, lists those in place of the few that the status names. */
export function renderRollout(rollout: RolloutObject, view: View, members?: readonly Explanation[]): string[] {
  const { paint, now } = view;
  const { status = {} } = rollout;
  const checks = (status.waves ?? []).flatMap((wave) =>
    (wave.checks ?? []).map(({ name, result, at, message }) => [name, wave.name, state(result), age(at, now), message]),
  );
  const exclusions = (status.exclusions ?? []).map(({ app, selector = {}, until: end, reason, by }) => [
    app ?? formatSelector(selector),
    until(end, now),
    `${reason} (${by})`,
  ]);
  return paragraphs([
    renderSummary(rollout, view),
    renderWaves(rollout, view),
    table(['CHECK', 'WAVE', 'RESULT', 'AGE', 'MESSAGE'], checks, paint),
    table(['EXCLUDED', 'ENDS IN', 'REASON'], exclusions, paint),
    members ? renderMembers(members, view, 'MEMBER') : renderBlockers(status, paint),
  ]);
}

export function renderMembers(
  members: readonly Explanation[],
  { paint }: View,
  from: 'NAMESPACE' | 'ROLLOUT' | 'MEMBER',
): string[] {
  const headings = ['NAMESPACE', 'ROLLOUT', 'MEMBER', 'WAVE', 'STATE', 'MESSAGE'];
  const first = headings.indexOf(from);
  const rows = members.map((each) => {
    const message = [each.excluded, each.trouble, each.held, each.blocker]
      .flatMap((why) => why?.message ?? [])
      .join('; ');
    return [each.namespace, each.rollout, each.name, each.wave ?? '<none>', state(each.state), message].slice(first);
  });
  return table(headings.slice(first), rows, paint);
}

export function renderOrphans(orphans: readonly Orphans[], rollouts: readonly RolloutObject[], paint: Paint): string[] {
  return orphans.map(({ namespace, rollout, members }) => {
    const [near] = nearNames(
      rollout,
      rollouts.flatMap(({ metadata }) => (metadata.namespace === namespace ? [metadata.name] : [])),
    );
    const problem = `there is no WaveRollout "${rollout}" in namespace ${namespace}, so changes to ${someOf(members)} stay held`;
    return `${paint('Warning:', 'yellow')} ${paint(problem + (near ? `; should the label say ${near}?` : ''))}`;
  });
}
