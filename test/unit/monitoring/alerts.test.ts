import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { alertRules, Fleet, AppOfApps, grafanaDashboard, WavegateMonitoring } from '../../../generator/index.js';
import { toYaml } from '../../../generator/yaml.js';
import { run } from '../../../lab/run.js';
import { findDebianProgram } from '../../support/debian-programs.js';

/** Series, with a value a minute in promtool's notation. */
type Series = Record<string, string>;

const DAY = 86_400;
const WEB = 'rollout_namespace="argocd", rollout="web"';

function onBothReplicas(metric: string, labels: string, values: string): Series {
  return Object.fromEntries(['a', 'b'].map((name) => [`wavegate_${metric}{instance="${name}", ${labels}}`, values]));
}
const leader = (instance: string, values: string, shard = ''): Series => ({
  [`wavegate_leader{instance="${instance}", shard="${shard}"}`]: values,
});
const condition = (type: string, values = '1x800') =>
  onBothReplicas('rollout_condition', `${WEB}, condition="${type}"`, values);
const latency = (within1s: number): Series => ({
  ...onBothReplicas('admission_duration_seconds_bucket', 'le="1"', `0+${within1s}x800`),
  ...onBothReplicas('admission_duration_seconds_bucket', 'le="5"', '0+1000x800'),
  ...onBothReplicas('admission_duration_seconds_bucket', 'le="+Inf"', '0+1000x800'),
});

const AT_REST: Series = {
  ...leader('a', '1x800'),
  ...leader('b', '0x800'),
  ...latency(999),
  ...onBothReplicas('certificate_expiry_timestamp_seconds', 'job="wavegate"', `${60 * DAY}x800`),
  ...onBothReplicas('admission_requests_total', 'outcome="error"', '0x800'),
  ...onBothReplicas('admission_requests_total', 'outcome="refused"', '0+5x800'),
  ...onBothReplicas('rollout_unplaced_members', WEB, '0x800'),
  ...Object.assign({}, ...['Halted', 'Stalled', 'Paused', 'NeedsApproval'].map((type) => condition(type, '0x800'))),
};

const CASES: [name: string, series: Series, at: string, firing?: string, labels?: string][] = [
  ['at rest', {}, '13h'],
  ['a handover', { ...leader('a', '1x9 0x20'), ...leader('b', '0x10 1x20') }, '13m'],
  ['all replicas gone', { ...leader('a', '1x5 stale'), ...leader('b', '0x5 stale') }, '10m', 'WavegateDown'],
  ['followers only', leader('a', '0x20'), '5m', 'WavegateNoLeader'],
  ['one shard gone', leader('c', '1x5 stale', 'eu'), '3h', 'WavegateNoLeader', 'shard="eu"'],
  [
    'one fault',
    onBothReplicas('admission_requests_total', 'outcome="error"', '0x5 1x20'),
    '10m',
    'WavegateAdmissionErrors',
  ],
  ['slow reviews', latency(950), '15m', 'WavegateAdmissionSlow'],
  [
    'one replica with an old certificate',
    { 'wavegate_certificate_expiry_timestamp_seconds{instance="a", job="wavegate"}': `${6 * DAY}x30` },
    '20m',
    'WavegateCertificateExpiring',
  ],
  ['halted', { ...condition('Halted'), ...condition('Stalled') }, '5m', 'WavegateRolloutHalted', WEB],
  ['stalled', condition('Stalled'), '5m', 'WavegateRolloutStalled', WEB],
  ['a short wait for approval', { ...condition('NeedsApproval'), ...condition('Stalled') }, '50m'],
  ['a long wait for approval', condition('NeedsApproval'), '61m', 'WavegateRolloutNeedsApproval', WEB],
  ['a forgotten pause', { ...condition('Paused'), ...condition('Stalled') }, '13h', 'WavegateRolloutPaused', WEB],
  ['a mistyped wave', onBothReplicas('rollout_unplaced_members', WEB, '2x20'), '15m', 'WavegateUnplacedMembers', WEB],
];

async function promtool(args: string[], tests: object[] = []) {
  const cwd = await mkdtemp(join(tmpdir(), 'wavegate-alerts-'));
  onTestFinished(() => rm(cwd, { recursive: true }));
  await writeFile(join(cwd, 'rules.yaml'), toYaml(alertRules()));
  await writeFile(join(cwd, 'tests.yaml'), toYaml({ rule_files: ['rules.yaml'], tests }));
  const { code, stdout, stderr } = await run(await findDebianProgram('promtool'), args, { cwd });
  return { code, said: stdout + stderr };
}

const PASSED = { code: 0, said: expect.stringContaining('SUCCESS') };

test('promtool accepts the rules', async () => {
  expect(await promtool(['check', 'rules', 'rules.yaml'])).toEqual(PASSED);
});

test.each(CASES)('%s fires its own alert, once, and no other', async (_name, changes, at, firing, labels = '') => {
  const input_series = Object.entries({ ...AT_REST, ...changes }).map(([series, values]) => ({ series, values }));
  const check = {
    expr: 'count without (severity, alertstate) (ALERTS{alertstate="firing"})',
    eval_time: at,
    exp_samples: firing ? [{ labels: `{alertname="${firing}", ${labels}}`, value: 1 }] : [],
  };
  const tests = [{ interval: '1m', input_series, promql_expr_test: [check] }];
  expect(await promtool(['test', 'rules', 'tests.yaml'], tests)).toEqual(PASSED);
});

test('every alert has a case', () => {
  const tested = new Set(CASES.flatMap(([, , , firing]) => firing ?? []));
  expect(tested).toEqual(new Set(alertRules().groups.flatMap(({ rules }) => rules.map(({ alert }) => alert))));
});

test('a fleet can deploy the rules and the dashboard', () => {
  const fleet = new Fleet({ repoURL: 'https://git.example.com/gitops.git', path: 'dist' });
  new WavegateMonitoring(new AppOfApps(fleet, 'root'), 'monitoring', { labels: { release: 'prometheus' } });
  const read = (name: string): unknown => parse(fleet.files().get(`apps/root/${name}.yaml`) ?? '');

  expect(read('prometheusrule.wavegate')).toMatchObject({
    metadata: { namespace: 'argocd', labels: { release: 'prometheus' } },
    spec: alertRules(),
  });
  const { data } = read('configmap.wavegate-grafana-dashboard') as { data: { 'wavegate.json': string } };
  expect(JSON.parse(data['wavegate.json'])).toEqual(grafanaDashboard());
});
