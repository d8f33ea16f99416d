import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import type { Check } from '../../api/rollout-spec.js';
import { expect, test, type Story } from '../support/harness.js';
import { startPrometheus } from '../support/prometheus-server.js';
import { startFleet, type Policy } from '../support/steered-fleet.js';
import { listen } from '../unit/kube/stand-in-server.js';

interface Posted {
  rollout: string;
  event: string;
  text: string;
}

const check = (name: string, query: string): Check => ({ name, query, max: 0.1, interval: '1s' });
const errors = check('errors', 'error_rate{rollout="$rollout", wave="$wave"}');

/** Restarts Wavegate with a real Prometheus, whose series the test sets, and a stand-in for Slack. */
async function surround(t: Story) {
  const rates = new Map<string, number>();
  const exporter = await listen((_, response) => {
    const lines = [...rates].map(([labels, rate]) => `error_rate{${labels}} ${rate}\n`);
    response.setHeader('content-type', 'text/plain; version=0.0.4').end(lines.join(''));
  });
  const posted: Posted[] = [];
  const receiver = await listen((request, response) => {
    void json(request).then((body) => {
      posted.push(body as Posted);
      // For this rollout the receiver is as good as dead.
      if ((body as Posted).rollout !== t.name('unheard')) response.end('ok');
    });
  });
  await t.writeFiles({ 'notify-url': `${receiver}/hook\n` });
  const program = await t.control.program('prometheus');
  const prometheus = await startPrometheus(program, new URL(exporter).host);
  const { url, caFile, basicAuthFile } = prometheus.options;
  onTestFinished(() => t.control.restart('wavegate'));
  await t.control.restart('wavegate', {
    args: [
      `--prometheus-url=${url}`,
      `--prometheus-ca-file=${caFile}`,
      `--prometheus-basic-auth-file=${basicAuthFile}`,
      `--notify-url-file=${join(t.dir, 'notify-url')}`,
    ],
  });
  return {
    prometheus,
    setRate: (rollout: string, wave: string, pod: string, rate: number) =>
      rates.set(`rollout="${t.name(rollout)}",wave="${wave}",pod="${pod}"`, rate),
    eventsOf: (rollout: string) => posted.filter((each) => each.rollout === t.name(rollout)).map(({ event }) => event),
    posted,
  };
}

type Surroundings = Awaited<ReturnType<typeof surround>>;

/** One series of several is out of bounds, in the middle of a soak. */
async function failsAndRollsBack(t: Story, { setRate, eventsOf }: Surroundings): Promise<void> {
  for (const pod of ['1', '2', '3']) setRate('back', 'canary', pod, 0);
  setRate('back', 'prod', '1', 1);
  const policy = (soak: string): Policy => ({ onFailure: 'Rollback', waves: { canary: { soak, checks: [errors] } } });
  const waves = { canary: ['a'], prod: ['b'] };
  const fleet = await startFleet(t, 'commit', { name: 'back', waves, policy: policy('1h') });
  await fleet.send('web:v2');
  await fleet.soaking('web:v2');
  await fleet.until({ waves: [{ checks: [{ result: 'Passed', message: '3 series within bounds' }] }, {}] });

  setRate('back', 'canary', '2', 0.5);
  await fleet.until({ phase: 'RolledBack', message: expect.stringContaining('0.5 is above 0.1') });
  await t.ready('web:v1', ['a', 'b']);

  setRate('back', 'canary', '2', 0);
  await fleet.setPolicy(policy('1s'));
  await fleet.send('web:v3');
  await fleet.finished('web:v3');
  expect(await t.history('b')).toEqual(['web:v1', 'web:v3']);
  const told = ['started', 'finished', 'started', 'halted', 'rolled back', 'started', 'finished'];
  await t.eventually(() => expect(eventsOf('back')).toEqual(told));
}

/** Returns the rest of the story, which stops Prometheus and so must come after the others. */
async function neverPassesOnNothing(t: Story, { prometheus, eventsOf, posted }: Surroundings) {
  const withChecks = (...checks: Check[]) => ({ waves: { canary: { checks }, prod: { approval: true } } });
  const fleet = await startFleet(t, 'spec change', {
    name: 'doubt',
    waves: { canary: ['c'], prod: ['d'] },
    policy: withChecks(check('empty', 'no_such_metric'), check('nan', 'vector(0) / 0'), check('typo', 'sum(')),
  });
  await fleet.send('web:v2');
  const doubts = [/no data/, /NaN/, /parse error/].map((text) => ({
    result: 'Inconclusive',
    message: expect.stringMatching(text),
  }));
  await fleet.until({ reason: 'CheckInconclusive', waves: [{ checks: doubts }, {}] });

  await fleet.setPolicy(withChecks(check('ratio', 'vector(1) / 0')));
  await fleet.until({ phase: 'Halted', reason: 'CheckFailed', message: expect.stringContaining('Infinity is above') });
  // A failed check stands, though it would pass now.
  await fleet.setPolicy(withChecks(check('ratio', 'vector(0)')));
  await t.expectStays({ d: 'web:v1' });
  expect(await fleet.status()).toMatchObject({ reason: 'CheckFailed' });

  return async () => {
    await prometheus.stop();
    await fleet.steer('retry');
    await fleet.until({ reason: 'CheckInconclusive', message: expect.stringContaining('ECONNREFUSED') });
    await prometheus.start();
    await fleet.until({ reason: 'NeedsApproval' });
    expect(await t.images()).toMatchObject({ d: 'web:v1' });
    // This makes Wavegate look for changes again, which is no reason to ask a second time.
    expect(await t.wavegate(['wait', t.name('doubt'), '--timeout=2s'])).toMatchObject({ code: 3 });
    await fleet.until({ reason: 'NeedsApproval' });
    await fleet.steer('approve');
    await fleet.finished('web:v2');
    const told = ['started', 'finished', 'started', 'halted', 'needs approval', 'finished'];
    await t.eventually(() => expect(eventsOf('doubt')).toEqual(told));
    expect(posted.find(({ event }) => event === 'needs approval')).toMatchObject({
      text: expect.stringContaining(`Rollout argocd/${t.name('doubt')} needs approval`),
      wave: 'prod',
    });
  };
}

async function goesOnUnheard(t: Story, { eventsOf }: Surroundings): Promise<void> {
  await startFleet(t, 'spec change', { name: 'unheard', waves: { canary: ['e'], prod: ['f'] } });
  // The rollout is complete, and its first notification has yet to be delivered.
  expect([...new Set(eventsOf('unheard'))]).toEqual(['started']);
}

test('checks against a real Prometheus decide, and a receiver hears of it or delays nothing', async ({ t }) => {
  const around = await surround(t);
  const [rest] = await Promise.all([
    neverPassesOnNothing(t, around),
    failsAndRollsBack(t, around),
    goesOnUnheard(t, around),
  ]);
  await rest();
});
