// `npm run bench:dashboard`: the real command and Chromium with 10,000 held members, on a stand-in for the API server.
import { buildWavegate } from '../lab/wavegate.js';
import { launchChromium, openPage, startDashboard } from '../test/support/dashboard.js';
import { putLargeFleet, standInMember, startStandInCluster } from '../test/support/stand-in-cluster.js';
import { hardware, median, seconds, table } from '../lab/figures.js';

const RUNS = 5;

const times = new Map<string, number[]>();

async function timed<T>(name: string, work: () => Promise<T>): Promise<T> {
  const start = performance.now();
  const result = await work();
  times.set(name, [...(times.get(name) ?? []), performance.now() - start]);
  return result;
}

async function measure(): Promise<void> {
  const cluster = await startStandInCluster();
  putLargeFleet(cluster);
  const dashboard = await timed('start, to the link', () => startDashboard(cluster.kubeconfig));
  try {
    const { page } = await openPage(browser, 'about:blank');
    // This looks on every frame, where Playwright's locators back off to half a second.
    const shows = (text: string) =>
      page.evaluate(`new Promise(function look(found) {
        if (document.body.innerText.includes(${JSON.stringify(text)})) found();
        else requestAnimationFrame(() => look(found));
      })`);
    await timed('load the page', () => page.goto(dashboard.link).then(() => shows('9,000 Held')));
    await timed('open the rollout', () => page.click('h2 a').then(() => shows('web-1000')));
    await timed('show a change to one member', () => {
      cluster.put('applications', standInMember('web-7777', 'prod', { health: 'Degraded' }));
      return shows('1 Failed');
    });
    await timed('show a change to 900 members', () => {
      for (let index = 100; index < 1000; index++)
        cluster.put('applications', standInMember(`web-${index}`, 'staging'));
      return shows('900 Ready');
    });
    await timed('find a member', () => page.fill('input', 'web-9999').then(() => shows('web-9999')));
    await timed('show the diff of a wave of 9,000', () => page.click('.primary').then(() => shows('web:v2')));
    await page.close();
  } finally {
    await dashboard.stop();
    await cluster.stop();
  }
}

await buildWavegate();
const browser = await launchChromium();
try {
  for (let run = 0; run < RUNS; run++) await measure();
} finally {
  await browser.close();
}
const rows = [...times].map(([name, all]) => [name, seconds(median(all), 2), seconds(Math.max(...all), 2)]);
console.log(`${table([['', `median of ${RUNS}`, 'slowest'], ...rows])}\n${hardware()}, Chromium ${browser.version()}`);
