import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { chromium, type Browser, type Page } from 'playwright-core';
import { WAVEGATE_CLI } from '../../lab/wavegate.js';
import { findDebianProgram } from './debian-programs.js';

/** Runs the real `wavegate dashboard`, and returns once it has printed its link. */
export async function startDashboard(kubeconfig: string, ...flags: string[]) {
  const child = spawn(process.execPath, [WAVEGATE_CLI, 'dashboard', '--kubeconfig', kubeconfig, ...flags]);
  let stderr = '';
  child.stderr.on('data', (chunk: Buffer) => (stderr += chunk.toString()));
  const closed = once(child, 'close');
  const [link] = (await Promise.race([
    once(createInterface(child.stdout), 'line'),
    closed.then(([code]) => Promise.reject(new Error(`exit ${code}: ${stderr}`))),
  ])) as [string];
  const { origin, port, hash } = new URL(link);
  const stop = async () => {
    child.kill();
    await closed;
  };
  return { link, origin, port, token: hash.replace('#token=', ''), stderr: () => stderr, stop };
}

export async function launchChromium(): Promise<Browser> {
  return chromium.launch({ executablePath: await findDebianProgram('chromium'), args: ['--disable-quic'] });
}

/** Opens a page in a profile of its own. `faults` gathers script errors, and whatever the CSP had to block. */
export async function openPage(browser: Browser, link: string) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  page.setDefaultTimeout(20_000);
  const faults: string[] = [];
  const requests: { url: string; referer?: string }[] = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (line) => /Content Security Policy|Trusted/.test(line.text()) && faults.push(line.text()));
  page.on('request', (request) => requests.push({ url: request.url(), referer: request.headers().referer }));
  await page.goto(link);
  return { page, faults, requests };
}

/** The parts of the page, found as a screen reader would name them. */
export function partsOf(page: Page) {
  const dialog = page.getByRole('dialog');
  const button = (name: string | RegExp) => page.getByRole('button', { name, exact: true });
  return {
    dialog,
    button,
    wave: (name: string) => page.getByRole('listitem', { name, exact: true }),
    /** Clicks an action, and then confirms it. */
    steer: async (label: string) => {
      await button(label).click();
      await dialog.getByRole('button', { name: label }).click();
      await dialog.waitFor({ state: 'detached' });
    },
  };
}
