import { NAME } from '../../api/names.js';

export interface AlertRule {
  readonly alert: string;
  readonly expr: string;
  readonly for: string;
  readonly labels: { readonly severity: 'critical' | 'warning' | 'info' };
  readonly annotations: { readonly summary: string; readonly description: string };
}

/** Every replica of a shard reports each of its rollouts, so a sum would count them several times. */
export const perRollout = (series: string): string => `max by (rollout_namespace, rollout) (${series})`;

const condition = (type: string) => `${perRollout(`wavegate_rollout_condition{condition="${type}"}`)} == 1`;
const ROLLOUT = 'Rollout {{ $labels.rollout_namespace }}/{{ $labels.rollout }}';
const SEE_STATUS = 'See `wavegate status -n {{ $labels.rollout_namespace }} {{ $labels.rollout }}`.';

const RULES: AlertRule[] = [
  {
    alert: 'WavegateDown',
    expr: 'absent(wavegate_leader)',
    for: '2m',
    labels: { severity: 'critical' },
    annotations: {
      summary: 'No Wavegate replica can be scraped',
      description: 'While none runs, changes to members are refused and commits wait.',
    },
  },
  {
    alert: 'WavegateNoLeader',
    // Looking back finds a shard whose replicas are all gone.
    expr: 'max by (shard) (last_over_time(wavegate_leader[1d])) unless on (shard) wavegate_leader == 1 unless on () absent(wavegate_leader)',
    for: '2m',
    labels: { severity: 'critical' },
    annotations: {
      summary: 'No Wavegate replica leads{{ with $labels.shard }} shard {{ . }}{{ end }}',
      description: "Nothing that is held is released. Look at the Lease and the replicas' logs.",
    },
  },
  {
    alert: 'WavegateAdmissionErrors',
    expr: 'sum(increase(wavegate_admission_requests_total{outcome="error"}[10m])) > 0',
    for: '1m',
    labels: { severity: 'warning' },
    annotations: {
      summary: 'Wavegate fails on some writes, and refuses them',
      description: 'Its log has the cause, under "admission failed".',
    },
  },
  {
    alert: 'WavegateAdmissionSlow',
    expr: 'histogram_quantile(0.99, sum by (le) (rate(wavegate_admission_duration_seconds_bucket[5m]))) > 1',
    for: '10m',
    labels: { severity: 'warning' },
    annotations: {
      summary: 'Wavegate takes more than a second over 1% of writes',
      description: "The API server refuses a write after 10 s. Look at the replicas' CPU and memory.",
    },
  },
  {
    alert: 'WavegateCertificateExpiring',
    expr: 'min(wavegate_certificate_expiry_timestamp_seconds) - time() < 7 * 86400',
    for: '15m',
    labels: { severity: 'warning' },
    annotations: {
      summary: "The webhook's certificate is missing or expires within a week",
      description: "Without one, changes to members are refused. The replicas' logs say why it was not renewed.",
    },
  },
  {
    alert: 'WavegateRolloutHalted',
    expr: condition('Halted'),
    for: '1m',
    labels: { severity: 'warning' },
    annotations: { summary: `${ROLLOUT} has halted or been rolled back`, description: SEE_STATUS },
  },
  {
    alert: 'WavegateRolloutStalled',
    expr: [
      condition('Stalled'),
      `${perRollout('wavegate_rollout_condition{condition=~"Halted|Paused|NeedsApproval"}')} == 1`,
    ].join(' unless '),
    for: '1m',
    labels: { severity: 'warning' },
    annotations: { summary: `${ROLLOUT} has made no progress for half an hour`, description: SEE_STATUS },
  },
  {
    alert: 'WavegateRolloutNeedsApproval',
    expr: condition('NeedsApproval'),
    for: '1h',
    labels: { severity: 'info' },
    annotations: { summary: `${ROLLOUT} has waited an hour for approval`, description: SEE_STATUS },
  },
  {
    alert: 'WavegateRolloutPaused',
    expr: condition('Paused'),
    for: '12h',
    labels: { severity: 'info' },
    annotations: { summary: `${ROLLOUT} has been paused for 12 hours`, description: SEE_STATUS },
  },
  {
    alert: 'WavegateUnplacedMembers',
    expr: `${perRollout('wavegate_rollout_unplaced_members')} > 0`,
    for: '10m',
    labels: { severity: 'warning' },
    annotations: { summary: `${ROLLOUT} has members in no wave, which get no changes`, description: SEE_STATUS },
  },
];

/** A Prometheus rules file, which is also the spec of a PrometheusRule. */
export function alertRules(): { groups: { name: string; rules: AlertRule[] }[] } {
  return { groups: [{ name: NAME, rules: structuredClone(RULES) }] };
}
