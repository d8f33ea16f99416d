import { NAME } from '../../api/names.js';
import { perRollout } from './alerts.js';

interface Panel {
  readonly type: 'stat' | 'timeseries';
  readonly title: string;
  /** A query for each legend. */
  readonly queries: Readonly<Record<string, string>>;
  readonly unit?: string;
  readonly stacked?: boolean;
  /** For a stat: its colour at zero, and from one up. */
  readonly colours?: readonly [string, string];
}

const DATASOURCE = { type: 'prometheus', uid: '${datasource}' };
const GRID_WIDTH = 24;
const HEIGHTS = { stat: 4, timeseries: 8 };
const ROLLOUT = '{{rollout_namespace}}/{{rollout}}';

const chosen = (metric: string, ...matchers: string[]) =>
  `wavegate_${metric}{${['rollout_namespace=~"$namespace"', 'rollout=~"$rollout"', ...matchers].join(', ')}}`;
const members = (...matchers: string[]) =>
  `max by (rollout_namespace, rollout, wave, state) (${chosen('wave_members', ...matchers)})`;
const latency = (quantile: number) =>
  `histogram_quantile(${quantile}, sum by (le) (rate(wavegate_admission_duration_seconds_bucket[$__rate_interval])))`;
/** Other programs have the process metrics too. */
const ofReplicas = (series: string) => `${series} and on (job, instance) wavegate_leader`;

function rolloutsThatAre(type: string, title: string, colour: string): Panel {
  const query = `sum(${perRollout(chosen('rollout_condition', `condition="${type}"`))})`;
  return { type: 'stat', title, queries: { [title]: query }, colours: ['text', colour] };
}

const ROWS: Panel[][] = [
  [
    rolloutsThatAre('Ready', 'Rollouts Ready', 'green'),
    rolloutsThatAre('Progressing', 'Progressing', 'blue'),
    rolloutsThatAre('NeedsApproval', 'Need approval', 'purple'),
    rolloutsThatAre('Paused', 'Paused', 'yellow'),
    rolloutsThatAre('Stalled', 'Stalled', 'orange'),
    rolloutsThatAre('Halted', 'Halted', 'red'),
  ],
  [
    {
      type: 'timeseries',
      title: 'Members by state',
      queries: {
        '{{state}}': `sum by (state) (${members()})`,
        'in no wave': `sum(${perRollout(chosen('rollout_unplaced_members'))})`,
      },
      stacked: true,
    },
    {
      type: 'timeseries',
      title: 'Members that are held, updating or failed',
      queries: { [`${ROLLOUT} {{wave}}: {{state}}`]: `${members('state=~"held|updating|failed"')} > 0` },
    },
  ],
  [
    {
      type: 'timeseries',
      title: 'Rollouts by phase',
      queries: {
        '{{phase}}': `sum by (phase) (max by (rollout_namespace, rollout, phase) (${chosen('rollout_phase')}))`,
      },
      stacked: true,
    },
    {
      type: 'timeseries',
      title: 'Age of the change under way',
      queries: { [ROLLOUT]: `time() - ${perRollout(chosen('rollout_change_start_timestamp_seconds'))}` },
      unit: 's',
    },
  ],
  [
    { type: 'stat', title: 'Replicas', queries: { replicas: 'count(wavegate_leader)' }, colours: ['red', 'text'] },
    {
      type: 'stat',
      title: 'Shards with no leader',
      queries: { shards: 'sum(1 - max by (shard) (wavegate_leader))' },
      colours: ['text', 'red'],
    },
    {
      type: 'stat',
      title: 'Certificate expires in',
      queries: { certificate: 'min(wavegate_certificate_expiry_timestamp_seconds) - time()' },
      unit: 's',
      colours: ['red', 'text'],
    },
  ],
  [
    {
      type: 'timeseries',
      title: 'Admission reviews',
      queries: { '{{outcome}}': 'sum by (outcome) (rate(wavegate_admission_requests_total[$__rate_interval]))' },
      unit: 'reqps',
      stacked: true,
    },
    { type: 'timeseries', title: 'Admission time', queries: { p50: latency(0.5), p99: latency(0.99) }, unit: 's' },
  ],
  [
    {
      type: 'timeseries',
      title: 'CPU',
      queries: { '{{instance}}': ofReplicas('rate(process_cpu_seconds_total[$__rate_interval])') },
      unit: 'percentunit',
    },
    {
      type: 'timeseries',
      title: 'Memory',
      queries: { '{{instance}}': ofReplicas('process_resident_memory_bytes') },
      unit: 'bytes',
    },
  ],
];

function appearance({ unit = 'none', stacked, colours }: Panel) {
  if (!colours) {
    const custom = { fillOpacity: stacked ? 40 : 0, stacking: { mode: stacked ? 'normal' : 'none' } };
    return { unit, min: 0, custom };
  }
  const steps = colours.map((color, index) => ({ color, value: index || null }));
  return { unit, color: { mode: 'thresholds' }, thresholds: { mode: 'absolute', steps } };
}

function panels() {
  let top = 0;
  return ROWS.flatMap((row) => {
    const [y, h, w] = [top, Math.max(...row.map(({ type }) => HEIGHTS[type])), GRID_WIDTH / row.length];
    top += h;
    return row.map((panel, column) => ({
      type: panel.type,
      title: panel.title,
      datasource: DATASOURCE,
      gridPos: { x: column * w, y, w, h },
      fieldConfig: { defaults: appearance(panel), overrides: [] },
      targets: Object.entries(panel.queries).map(([legendFormat, expr], index) => ({
        refId: String.fromCharCode(65 + index),
        expr,
        legendFormat,
        // A stat over a range would go on showing the last value of a series that has ended.
        instant: panel.type === 'stat',
      })),
    }));
  }).map((panel, index) => ({ id: index + 1, ...panel }));
}

function choice(name: string, query: string) {
  const all = { multi: true, includeAll: true, allValue: '.*', current: { text: 'All', value: '$__all' } };
  const onTimeRangeChange = 2;
  return { name, type: 'query', datasource: DATASOURCE, query, refresh: onTimeRangeChange, sort: 1, ...all };
}

/** The JSON model of a Grafana dashboard. */
export function grafanaDashboard() {
  return {
    uid: NAME,
    title: 'Wavegate',
    tags: [NAME, 'argocd'],
    schemaVersion: 39,
    time: { from: 'now-6h', to: 'now' },
    refresh: '30s',
    templating: {
      list: [
        { name: 'datasource', type: 'datasource', query: 'prometheus' },
        choice('namespace', 'label_values(wavegate_rollout_phase, rollout_namespace)'),
        choice('rollout', 'label_values(wavegate_rollout_phase{rollout_namespace=~"$namespace"}, rollout)'),
      ],
    },
    panels: panels(),
  };
}
