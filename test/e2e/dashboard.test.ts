import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Browser } from 'playwright-core';
import { afterAll, beforeAll, type TestContext } from 'vitest';
import { parse } from 'yaml';
import { recheck } from '../../operator/wait.js';
import { launchChromium, openPage, partsOf, startDashboard } from '../support/dashboard.js';
import { expect, test, type Story } from '../support/harness.js';
import { startFleet } from '../support/steered-fleet.js';

const WAVES = { canary: ['a'], prod: ['b'] };

let browser: Browser;
beforeAll(async () => void (browser = await launchChromium()));
afterAll(() => browser?.close());

async function openRollout(t: Story, onTestFinished: TestContext['onTestFinished'], kubeconfig = t.lab.kubeconfig) {
  const dashboard = await startDashboard(kubeconfig, '--argocd-url=https://argocd.example.com/cd/');
  onTestFinished(dashboard.stop);
  const { page, faults } = await openPage(browser, dashboard.link);
  await page.getByRole('searchbox').fill(t.id);
  await page.getByRole('link', { name: t.id }).click();
  return { page, faults, ...partsOf(page) };
}

/** The admin's kubeconfig, acting as a user who has no rights yet. */
async function impersonating(t: Story, user: string): Promise<string> {
  const config = parse(await readFile(t.lab.kubeconfig, 'utf8')) as { users: { user: object }[] };
  await t.writeFiles({
    [user]: { ...config, users: config.users.map((each) => ({ ...each, user: { ...each.user, as: user } })) },
  });
  return join(t.dir, user);
}

test('a change is promoted, paused, approved as shown and rolled back', async ({ t, onTestFinished }) => {
  const policy = { waves: { canary: { soak: '1h' }, prod: { approval: true } } };
  const fleet = await startFleet(t, 'spec change', { waves: WAVES, policy });
  const { page, faults, button, dialog, wave, steer } = await openRollout(t, onTestFinished);

  await fleet.send('web:v2');
  await wave('canary')
    .getByText(/Soak ends in (59m|1h)/)
    .waitFor();
  await wave('prod').getByText('wave canary has not passed').waitFor();
  await button(`${t.name('b')} Held Spec held`).click();
  await dialog.getByText(/^\+.*web:v2/).waitFor();
  expect(await dialog.getByRole('link').getAttribute('href')).toBe(
    `https://argocd.example.com/cd/applications/argocd/${t.name('b')}`,
  );
  await page.keyboard.press('Escape');

  await steer('Pause');
  await page.getByRole('region', { name: 'Recent Events' }).getByText('Paused', { exact: true }).waitFor();
  await steer('Resume');

  await button('Approve prod…').click();
  await dialog.getByText(/^\+.*web:v2/).waitFor();
  await fleet.send('web:v3');
  await dialog.getByText('What is held has changed since this was shown').waitFor();
  expect(await button('Approve this change').isDisabled()).toBe(true);
  expect(await dialog.innerText()).not.toContain('web:v3');
  await t.ready('web:v3', ['a']);
  await button('Show what is held now').click();
  await dialog.getByText(/^\+.*web:v3/).waitFor();
  await button('Approve this change').click();
  await page.getByRole('status').getByText('approved wave prod').waitFor();

  // An approval has Wavegate look for changes, which is a wait of its own, and a promote is for one wait only.
  await recheck(t.api.client, { namespace: 'argocd', name: t.id }, { signal: AbortSignal.timeout(60_000) });
  await page.locator('.summary', { hasText: 'must stay Ready' }).waitFor();
  await steer('Promote');
  await fleet.finished('web:v3');
  await button(`${t.name('b')} Ready`).waitFor();
  expect(await t.history('b')).toEqual(['web:v1', 'web:v3']);

  await steer('Roll back');
  await t.ready('web:v1', ['a', 'b']);
  await button(`${t.name('b')} Rolled back`).waitFor();
  expect((await fleet.status()).commands?.map(({ verb }) => verb)).toEqual(
    'pause resume approve recheck promote rollback'.split(' '),
  );
  expect(faults).toEqual([]);
});

test('RBAC decides what a user sees and may do', async ({ t, onTestFinished }) => {
  const user = t.name('user');
  const kubeconfig = await impersonating(t, user);
  await t.apply(t.rollout());
  await expect(startDashboard(kubeconfig)).rejects.toThrow(/exit 1: .*the Role wavegate-viewer/);

  await t.kubectl(['create', 'rolebinding', user, '--role=wavegate-viewer', `--user=${user}`]);
  const { page } = await openRollout(t, onTestFinished, kubeconfig);
  await page.getByText('Ask to be bound to the Role wavegate-operator').waitFor();
  const actions = page.getByRole('group', { name: 'Steer' });
  expect(await actions.getByRole('button', { disabled: true }).count()).toBe(5);
  expect(await actions.getByRole('button', { disabled: false }).count()).toBe(0);
});
