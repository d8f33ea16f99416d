import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import type { RolloutObject } from '../../../api/rollout-status.js';
import { rolloutMetrics } from '../../../webhook/controller/metrics.js';

function rollout(name: string, wave = 'canary'): RolloutObject {
  const counts = { members: 3, ready: 1, held: 2, updating: 0, failed: 0, excluded: 0 };
  return {
    metadata: { name, namespace: 'argocd', uid: name, resourceVersion: '1' },
    spec: {},
    status: { phase: 'Progressing', waves: [{ name: wave, phase: 'Waiting', ...counts }] },
  };
}

test('every rollout has each of its series once, and other work goes on meanwhile', async () => {
  const names = Array.from({ length: 45 }, (_, index) => `r${index}`);
  let turned = false;
  setImmediate(() => (turned = true));
  const lines = (await text(rolloutMetrics(names.map((name) => rollout(name))))).split('\n');
  expect(lines.filter((line) => line.includes('state="held"'))).toEqual(
    names.map(
      (name) => `wavegate_wave_members{rollout_namespace="argocd",rollout="${name}",wave="canary",state="held"} 2`,
    ),
  );
  expect(lines).toContain('wavegate_rollout_unplaced_members{rollout_namespace="argocd",rollout="r44"} 0');
  expect(turned).toBe(true);
});

test('a name in a status stays within its label', async () => {
  expect(await text(rolloutMetrics([rollout('web', 'a"} 1\nb\\')]))).toContain(String.raw`wave="a\"} 1\nb\\",state=`);
});
