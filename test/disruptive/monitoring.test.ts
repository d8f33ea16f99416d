import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { COMMAND_PREFIX } from '../../api/names.js';
import type { grafanaDashboard } from '../../generator/index.js';
import { address, checkHttp, freePort } from '../../lab/ports.js';
import { Supervisor } from '../../lab/supervisor.js';
import { expect, test, type Story } from '../support/harness.js';
import { PAIR, replica } from './replicas.js';

interface Sample {
  metric: Record<string, string>;
  value: [time: number, value: string];
}

/** Starts Prometheus on both replicas, and returns a way to call its API. */
async function scrapePair(t: Story) {
  const targets = PAIR.map((name) => address(replica(t, name).metricsPort));
  await t.writeFiles({
    'alerts.yaml': (await t.wavegate(['monitoring', 'alerts'])).stdout,
    'prometheus.yaml': {
      global: { scrape_interval: '250ms', evaluation_interval: '1s' },
      rule_files: ['alerts.yaml'],
      scrape_configs: [{ job_name: 'wavegate', static_configs: [{ targets }] }],
    },
  });
  const port = await freePort();
  // The test's own folder is removed before this hook runs.
  const dir = await mkdtemp(join(tmpdir(), 'wavegate-prometheus-'));
  const supervisor = new Supervisor(dir);
  onTestFinished(() => supervisor.close().then(() => rm(dir, { recursive: true })));
  await supervisor.launch('prometheus', {
    file: await t.control.program('prometheus'),
    args: [
      `--config.file=${join(t.dir, 'prometheus.yaml')}`,
      `--storage.tsdb.path=${join(dir, 'tsdb')}`,
      `--web.listen-address=${address(port)}`,
    ],
    checkReady: () => checkHttp(port, '/-/ready'),
  });
  return async <T>(path: string, parameters: Record<string, string>): Promise<T> => {
    const response = await fetch(
      `http://${address(port)}/api/v1/${path}?${new URLSearchParams(parameters).toString()}`,
    );
    const body = (await response.json()) as { data: T };
    expect(body).toMatchObject({ status: 'success' });
    return body.data;
  };
}

test("two replicas report the same, and every query of Grafana's dashboard finds it once", async ({ t }) => {
  onTestFinished(() => t.control.stop('wavegate-1'));
  const members = (image: string) =>
    Object.entries({ a: 'canary', b: 'prod', c: 'prod' }).map(([name, wave]) => t.application(name, { wave, image }));
  await t.apply(t.rollout({ waves: [{ name: 'canary' }, { name: 'prod', approval: true }] }), ...members('web:v1'));
  const [ask] = await Promise.all([scrapePair(t), t.control.start('wavegate-1')]);
  await t.eventually(async () => expect((await t.getRollout()).status?.reason).toBe('NeedsApproval'));

  const scrape = async (name: string) =>
    (await (await fetch(`http://${address(replica(t, name).metricsPort)}/metrics`)).text()).split('\n');
  await t.eventually(async () => {
    const scrapes = await Promise.all(PAIR.map(scrape));
    const [first, second] = scrapes.map((lines) => lines.filter((line) => line.includes(`rollout="${t.id}"`)));
    expect(first).toContain(
      `wavegate_wave_members{rollout_namespace="argocd",rollout="${t.id}",wave="prod",state="held"} 2`,
    );
    expect(second).toEqual(first);
    expect(scrapes.flat().filter((line) => ['a', 'b', 'c'].some((name) => line.includes(t.name(name))))).toEqual([]);
  });

  const interpolate = (query: string) =>
    query.replaceAll('$namespace', 'argocd').replaceAll('$rollout', t.id).replaceAll('$__rate_interval', '1m');
  const { panels, templating } = JSON.parse((await t.wavegate(['monitoring', 'grafana'])).stdout) as ReturnType<
    typeof grafanaDashboard
  >;
  await t.eventually(
    async () => {
      // The rates need a review after the first scrape.
      const annotations = { [COMMAND_PREFIX + Date.now()]: '{"verb":"include"}' };
      await t.api.patch('WaveRollout', t.id, { metadata: { annotations } });
      const shown: Record<string, Record<string, number>> = {};
      for (const { title, targets } of panels) {
        for (const { expr, legendFormat } of targets) {
          const { result } = await ask<{ result: Sample[] }>('query', { query: interpolate(expr) });
          expect(result, expr).not.toEqual([]);
          for (const { metric, value } of result) {
            const legend = legendFormat.replace(/{{(\w+)}}/g, (_, label: string) => metric[label] ?? 'undefined');
            expect(Number(value[1]), expr).toBeGreaterThanOrEqual(0);
            expect(legend).not.toContain('undefined');
            shown[title] = { ...shown[title], [legend]: Number(value[1]) };
          }
        }
      }
      expect(shown).toMatchObject({
        'Need approval': { 'Need approval': 1 },
        Halted: { Halted: 0 },
        'Members by state': { ready: 1, held: 2, failed: 0, 'in no wave': 0 },
        'Members that are held, updating or failed': { [`argocd/${t.id} prod: held`]: 2 },
        'Rollouts by phase': { Progressing: 1, Complete: 0 },
        Replicas: { replicas: 2 },
        'Shards with no leader': { shards: 0 },
      });

      const alerts = await ask<{ result: Sample[] }>('query', { query: `ALERTS{rollout=~"|${t.id}"}` });
      expect(alerts.result.map(({ metric }) => metric.alertname)).toEqual(['WavegateRolloutNeedsApproval']);
    },
    { timeout: 20_000, interval: 500 },
  );

  for (const { name, query } of templating.list.filter(({ type }) => type === 'query')) {
    const [, series = '', label] = /^label_values\((.*), (\w+)\)$/.exec(interpolate(query)) ?? [];
    expect(await ask(`label/${label}/values`, { 'match[]': series })).toContain(interpolate(`$${name}`));
  }
});
