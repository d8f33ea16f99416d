import { formatDuration, parseDuration } from '../../api/duration.js';
import type { Check } from '../../api/rollout-spec.js';
import type { CheckResult } from '../../api/rollout-status.js';
import { timeOf } from '../argo/syncs.js';
import { iso, type Draft, type Wave } from './draft.js';
import { failedCheck, tooManyFailures } from './failures.js';
import { isHeld, type Standing } from './lineup.js';
import { because, type Reason } from './reasons.js';
import { startRound } from './settle.js';
import type { Measurement } from './snapshot.js';
import { isReady } from './standing.js';

const DEFAULT_INTERVAL = '30s';

function readinessOf(members: readonly Standing[]) {
  let [ready, disturbedAt, syncedAt] = [members.length > 0, 0, 0];
  for (const standing of members) {
    if (standing.excused || (standing.failed && !standing.held)) continue;
    const { healthChangedAt, lastSync, children } = standing.member;
    ready &&= isReady(standing);
    syncedAt = Math.max(syncedAt, lastSync?.wholeAt ?? 0);
    disturbedAt = Math.max(disturbedAt, lastSync?.startedAt ?? 0, children ? 0 : healthChangedAt);
  }
  return { ready, disturbedAt, syncedAt };
}

/** Notes since when the wave has been Ready without a break. Argo CD's own times show a break that nobody was watching. */
export function noteReadiness({ now }: Draft, wave: Wave): void {
  const { state, lineup } = wave;
  const { ready, disturbedAt, syncedAt } = lineup.derive(readinessOf);
  if (!ready || tooManyFailures(wave)) state.readySince = undefined;
  else if (!state.readySince || disturbedAt > timeOf(state.readySince)) state.readySince = iso(now);
  const names = new Set(wave.policy.checks?.map(({ name }) => name));
  // A failed check stands until the wave is given something else. Other results belong to one run of being Ready.
  const kept = state.checks?.filter(
    ({ name, result, at }) => names.has(name) && (result === 'Failed' ? syncedAt <= timeOf(at) : !!state.readySince),
  );
  state.checks = kept?.length ? kept : undefined;
}

/** Every series must be within the bounds. No data, NaN and errors neither pass nor fail. */
function judge(
  { name, min = -Infinity, max = Infinity }: Check,
  { values = [], error, startedAt }: Measurement,
): CheckResult {
  const at = iso(startedAt);
  const outside = values.find((value) => value < min || value > max);
  if (outside !== undefined) {
    return { name, at, result: 'Failed', message: `${outside} is ${outside < min ? `below ${min}` : `above ${max}`}` };
  }
  const doubt =
    error ??
    (values.length === 0 ? 'the query returned no data' : values.some(Number.isNaN) && 'the query returned NaN');
  if (doubt) return { name, at, result: 'Inconclusive', message: doubt };
  return {
    name,
    at,
    result: 'Passed',
    message: values.length > 1 ? `${values.length} series within bounds` : String(values[0]),
  };
}

function queryFor(draft: Draft, wave: Wave, { query }: Check): string {
  const { name: rollout, namespace } = draft.snapshot.rollout.metadata;
  // These are label values, which cannot contain anything that ends a PromQL string.
  const names: Record<string, string> = { wave: wave.name, rollout, namespace };
  return query.replace(/\$(wave|rollout|namespace)\b/g, (_, key: string) => names[key] ?? '');
}

/** Takes in a new measurement. The soak is only as good as its checks, so one that says nothing starts it again. */
function record(draft: Draft, { name: wave, state }: Wave, check: Check): void {
  const measurement = draft.snapshot.measurements.get(`${wave}/${check.name}`);
  const last = state.checks?.find(({ name }) => name === check.name);
  const startedAt = Math.floor(measurement?.startedAt ?? 0);
  if (
    !measurement ||
    startedAt < timeOf(state.readySince) ||
    startedAt <= Math.max(timeOf(last?.at), timeOf(draft.status.retriedAt))
  )
    return;
  const result = judge(check, measurement);
  state.checks = [...(state.checks ?? []).filter((each) => each !== last), result].sort((a, b) =>
    a.name < b.name ? -1 : 1,
  );
  if (result.result === 'Inconclusive') state.readySince = result.at;
}

function unchecked(draft: Draft, wave: Wave, check: Check, endsAt: number): Reason | undefined {
  const last = wave.state.checks?.find(({ name }) => name === check.name);
  const measuredAt = timeOf(last?.at);
  if (last?.result === 'Passed' && measuredAt >= endsAt) return undefined;
  const next = measuredAt + parseDuration(check.interval ?? DEFAULT_INTERVAL);
  const due =
    measuredAt < timeOf(wave.state.readySince) ? 0 : last?.result === 'Passed' ? Math.min(next, endsAt) : next;
  if (draft.reached(due))
    draft.measure.push({ key: `${wave.name}/${check.name}`, query: queryFor(draft, wave, check) });
  if (last?.result === 'Inconclusive')
    return because('CheckInconclusive', `the check ${check.name} does not pass: ${last.message}`);
  return because('Checking', `measuring the check ${check.name} in wave ${wave.name}`);
}

/** Why a wave that is Ready has not yet proved itself. */
export function unproven(draft: Draft, wave: Wave): Reason | undefined {
  const { state, policy } = wave;
  const { checks = [] } = policy;
  state.readySince ??= iso(draft.now);
  if (draft.status.fullPromotion || timeOf(state.promotedAt) > timeOf(state.readySince)) return undefined;
  if (!failedCheck(wave)) for (const check of checks) record(draft, wave, check);
  const soak = policy.soak ? parseDuration(policy.soak) : 0;
  const endsAt = timeOf(state.readySince) + soak;
  const failure = failedCheck(wave);
  if (failure) return failure;
  const waits = checks.map((check) => unchecked(draft, wave, check, endsAt));
  const doubt = waits.find((wait) => wait?.reason === 'CheckInconclusive');
  if (!draft.reached(endsAt)) {
    state.soakEndsAt = iso(endsAt);
    return doubt ?? because('Soaking', `wave ${wave.name} must stay Ready for ${formatDuration(soak)}`);
  }
  // A revert may have been committed during the soak without anyone noticing.
  const stale = soak > 0 && (draft.memory.round?.startedAt ?? 0) < endsAt;
  if (stale && draft.some(isHeld)) startRound(draft, 'all');
  return doubt ?? waits.find(Boolean);
}
