// The real command and Chromium, against a stand-in for the API server.
import { once } from 'node:events';
import { request, type IncomingMessage } from 'node:http';
import type { Browser } from 'playwright-core';
import { afterAll, beforeAll, expect, test, type TestContext } from 'vitest';
import { launchChromium, openPage, partsOf, startDashboard } from '../support/dashboard.js';
import {
  putLargeFleet,
  standInMember,
  standInRollout,
  startStandInCluster,
  type StandInCluster,
} from '../support/stand-in-cluster.js';

const MARKUP = '<img src=x onerror=alert(1)>';

let browser: Browser;
beforeAll(async () => void (browser = await launchChromium()));
afterAll(() => browser?.close());

function putSmallFleet(cluster: StandInCluster): void {
  const at = new Date().toISOString();
  const checks = [{ name: 'errors', result: 'Failed' as const, message: `check ${MARKUP}`, at }];
  const waves = { canary: { checks }, prod: { message: `wave ${MARKUP}` } };
  cluster.put('waverollouts', standInRollout(waves, { message: `rollout ${MARKUP}`, since: at }));
  cluster.put('applications', standInMember('a', 'canary'));
  cluster.put('applications', standInMember('b', 'prod', { held: `diff ${MARKUP}\u202e` }));
  cluster.put('events', {
    metadata: { name: 'web.1', creationTimestamp: at },
    involvedObject: { namespace: 'argocd', name: 'web' },
    message: `event ${MARKUP}`,
  });
  cluster.put('configmaps', { metadata: { name: 'argocd-cm' }, data: { url: 'javascript:alert(1)' } });
}

async function serve({ onTestFinished }: TestContext, fill = putSmallFleet) {
  const cluster = await startStandInCluster();
  onTestFinished(() => cluster.stop());
  fill(cluster);
  const dashboard = await startDashboard(cluster.kubeconfig);
  onTestFinished(dashboard.stop);
  return { cluster, dashboard };
}

async function open(context: TestContext, fill?: typeof putSmallFleet) {
  const served = await serve(context, fill);
  const opened = await openPage(browser, served.dashboard.link);
  context.onTestFinished(() => opened.page.close());
  await opened.page.getByRole('link', { name: 'web', exact: true }).press('Enter');
  await opened.page.getByRole('heading', { name: 'web', level: 1 }).waitFor();
  return { ...served, ...opened, ...partsOf(opened.page) };
}

test('only its own page, with the token, gets an answer', async (context) => {
  const { origin, port, token } = (await serve(context)).dashboard;
  async function statusOf(path: string, headers: Record<string, string>, body?: string) {
    const sent = request(origin + path, { headers, method: body ? 'POST' : 'GET' }).end(body);
    const [response] = (await once(sent, 'response')) as [IncomingMessage];
    response.destroy();
    return response.statusCode;
  }
  const signed = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
  const commands = '/api/rollouts/argocd/web/commands';

  expect(await statusOf('/api/updates', signed)).toBe(200);
  expect(await statusOf('/api/updates', { ...signed, host: `localhost:${port}` })).toBe(200);
  expect(await statusOf('/api/updates', {})).toBe(401);
  expect(await statusOf(`/api/updates?token=${token}`, {})).toBe(401);
  expect(await statusOf(commands, { authorization: 'Bearer wrong' }, '{}')).toBe(401);
  expect(await statusOf('/', { host: `localhost.example.com:${port}` })).toBe(403);
  for (const other of ['https://example.com', 'http://127.0.0.1:1', 'null'])
    expect(await statusOf(commands, { ...signed, origin: other }, '{}')).toBe(403);
  expect(await statusOf(commands, signed, '{')).toBe(400);
  expect(await statusOf(commands, signed, '{"verb":"approve"}')).toBe(400);
  expect((await fetch(origin)).headers.get('content-security-policy')).toMatch(/^default-src 'none'(?!.*unsafe)/);
});

test("the cluster's text stays text, the token stays private, and the keyboard is enough", async (context) => {
  const { page, dashboard, dialog, button, wave, faults, requests } = await open(context);
  await page.getByText(`event ${MARKUP}`).waitFor();
  await wave('canary').getByText(`errors: Failed check ${MARKUP}`).waitFor();
  for (const place of ['rollout', 'wave']) await page.getByText(`${place} ${MARKUP}`).waitFor();

  await page.keyboard.press('/');
  await page.keyboard.type('b');
  await wave('canary').getByText('No member matches').waitFor();
  for (const key of ['Tab', 'Tab', 'Enter']) await page.keyboard.press(key);
  await dialog.getByText(`diff ${MARKUP}‹U+202e›`).waitFor();
  expect(await dialog.getByRole('link').count()).toBe(0);
  expect(await page.locator('main img').count()).toBe(0);
  await page.keyboard.press('Escape');
  await button('b Held Spec held').and(page.locator(':focus')).waitFor();

  await page.setViewportSize({ width: 320, height: 640 });
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(320);
  const background = () => page.evaluate('getComputedStyle(document.body).backgroundColor');
  const light = await background();
  await page.emulateMedia({ colorScheme: 'dark' });
  expect(await background()).not.toBe(light);

  await page.reload();
  await wave('prod').waitFor();
  expect(JSON.stringify([page.url(), requests, dashboard.stderr()])).not.toContain(dashboard.token);
  expect(requests.filter(({ url, referer }) => referer || !url.startsWith(dashboard.origin))).toEqual([]);
  expect(faults).toEqual([]);
});

test('the page follows the cluster, and says so when it cannot', async (context) => {
  const { page, cluster, dashboard, button, wave } = await open(context);
  const notice = page.getByRole('alert');
  cluster.put('applications', standInMember('a', 'canary', { health: 'Degraded' }));
  await button('a Failed Degraded').waitFor();

  cluster.disconnect();
  await notice.getByText('The connection to the API server is lost').waitFor();
  expect(await button('Pause').isDisabled()).toBe(true);
  cluster.remove('applications', standInMember('a', 'canary'));
  cluster.put('applications', standInMember('b', 'prod', { rollout: 'typo' }));
  cluster.put('applications', standInMember('c', 'no-such-wave'));
  await cluster.reconnect();
  await wave('In no wave').getByText('1 Unplaced').waitFor();
  for (const name of ['canary', 'prod']) await wave(name).getByText('No members').waitFor();
  await page.getByRole('button', { name: 'Pause', disabled: false }).waitFor();
  await page.getByRole('link', { name: 'All rollouts' }).click();
  await page.getByText('there is no WaveRollout typo').waitFor();

  await dashboard.stop();
  await notice.getByText('The connection to wavegate dashboard is lost').waitFor();
  const again = await startDashboard(cluster.kubeconfig, '--port', dashboard.port);
  context.onTestFinished(again.stop);
  await notice.getByText('Not signed in').waitFor();
  await page.goto(again.link);
  await page.getByText('Live', { exact: true }).waitFor();
});

test('10,000 members make a small page on which any one can be found', async (context) => {
  const { page, cluster, button, wave } = await open(context, putLargeFleet);
  await wave('prod').getByText('9,000 Held').waitFor();
  expect(await page.locator('*').count()).toBeLessThan(500);

  cluster.put('applications', standInMember('web-7777', 'prod', { health: 'Degraded' }));
  await button('web-7777 Failed Degraded').waitFor();
  await page.getByRole('searchbox').fill('web-9999');
  await button('web-9999 Held Spec held').waitFor();
});
