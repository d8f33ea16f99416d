import { runChaos } from '../chaos/chaos.js';
import { beyondFirstWave } from '../chaos/checker.js';
import { FAULT_KINDS } from '../chaos/faults.js';
import { expect, test } from '../support/harness.js';

test('rollouts keep their promises through every kind of fault', { timeout: 300_000 }, async ({ t, signal }) => {
  const lines: string[] = [];
  const log = (line: string) => lines.push(`${new Date().toISOString()} ${line}`);
  const session = { lab: t.lab, id: t.id, dir: t.dir, signal };

  const { faults, violations, gone, histories } = await runChaos(session, {
    seed: '1',
    faults: FAULT_KINDS.length,
    log,
  });

  expect({ violations, timeline: violations.length > 0 ? lines : [] }).toEqual({ violations: [], timeline: [] });
  expect(Object.keys(faults).sort()).toEqual(FAULT_KINDS.toSorted());
  expect(gone).toBeGreaterThan(0);
  expect(histories.flatMap(beyondFirstWave)).not.toEqual([]);
});
