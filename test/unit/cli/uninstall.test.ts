import { App } from 'cdk8s';
import { expect, test } from 'vitest';
import { WavegateInstall } from '../../../generator/install/install.js';
import { INSTALLED_KINDS } from '../../../operator/uninstall/install.js';
import { obstacles, reinstalled } from '../../../operator/uninstall/obstacles.js';
import { holderOf, type Survey } from '../../../operator/uninstall/survey.js';
import type { Application } from '../../../webhook/argo/application.js';
import { BEHIND, holding, memberOf, rolloutWith } from './fixtures.js';

function surveyOf(app: Application, rest: Partial<Survey> = {}): Survey {
  return { rollouts: [rolloutWith()], holders: [holderOf(app) ?? []].flat(), installers: [], declarers: [], ...rest };
}

const app = memberOf('a', 'prod');

test.for([
  ['at rest', surveyOf(app), [true, true, true]],
  ['a direct edit', surveyOf(holding(app)), [false, true, true]],
  ["an owner's spec", surveyOf(holding(app, 'x', { byOwner: true })), [false, true, false]],
  ['a commit', surveyOf(memberOf('a', 'prod', BEHIND)), [false, true, false]],
  ['a discarded edit', surveyOf(holding(app, 'x', { discarded: true })), [true, true, true]],
  ["an owner's discarded spec", surveyOf(holding(app, 'x', { byOwner: true, discarded: true })), [false, false, false]],
  ['no WaveRollout', surveyOf(holding(app), { rollouts: [] }), [false, false, true]],
  ['a halted rollout', surveyOf(holding(app), { rollouts: [rolloutWith({ phase: 'Halted' })] }), [false, false, true]],
] as const)('whether uninstall goes on bare, with --deliver and with --discard: %s', ([, found, goesOn]) => {
  expect(
    ([undefined, 'deliver', 'discard'] as const).map((disposal) => obstacles(found, disposal).length === 0),
  ).toEqual(goesOn);
});

test('an install that Argo CD would put back is left to Git', () => {
  const syncedBy = (autoSync: boolean) =>
    reinstalled(surveyOf(app, { installers: [{ name: 'argocd/root', autoSync }] }));
  expect([syncedBy(true), syncedBy(false)]).toEqual([[expect.stringContaining('--keep-install')], []]);
});

test('uninstall knows every kind that an install can have', () => {
  const known = INSTALLED_KINDS.map(({ apiVersion, kind }) => `${apiVersion} ${kind}`);
  for (const certManagerIssuer of [undefined, 'issuer']) {
    const install = new WavegateInstall(new App(), 'wavegate', {
      certManagerIssuer,
      networkPolicy: {},
      serviceMonitor: true,
    });
    for (const { apiVersion, kind } of install.apiObjects) expect(known).toContain(`${apiVersion} ${kind}`);
  }
});
