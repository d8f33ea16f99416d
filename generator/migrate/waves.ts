import { ROLLOUT_LABEL } from '../../api/names.js';
import type { Requirement, WavePolicy, WaveSpec } from '../../api/rollout-spec.js';
import { warning, type Finding, type Path } from './finding.js';
import { STEPS, type Step } from './rolling-sync.js';

/** The waves that pick and pace Applications exactly as the ApplicationSet controller does with these steps. */
export function wavesOf(steps: readonly Step[]): { waves: WaveSpec[]; findings: Finding[] } {
  const findings: Finding[] = [];
  const waves = steps.map((step, index): WaveSpec => {
    const path = [...STEPS, index];
    const matchExpressions = requirements(step, path, findings);
    return {
      name: `step-${index + 1}`,
      selector: matchExpressions.length > 0 ? { matchExpressions } : {},
      ...pace(step.maxUpdate, [...path, 'maxUpdate'], findings),
    };
  });
  return { waves, findings };
}

function requirements(step: Step, path: Path, findings: Finding[]): Requirement[] {
  return (step.matchExpressions ?? []).flatMap(({ key, operator, values }, index): Requirement[] => {
    const at = [...path, 'matchExpressions', index];
    if (operator !== 'In' && operator !== 'NotIn') {
      const reading = `RollingSync knows only In and NotIn, and reads ${operator} as "has no ${key} label"`;
      findings.push(warning([...at, 'operator'], `${reading}: written as DoesNotExist`));
      return [{ key, operator: 'DoesNotExist' }];
    }
    if (values?.length) return [{ key, operator, values }];
    if (operator === 'NotIn') return [];
    findings.push(warning(at, 'In with no values matches nothing, so this wave stays empty'));
    // A selector cannot list no values, but every member has this label.
    return [{ key: ROLLOUT_LABEL, operator: 'DoesNotExist' }];
  });
}

function pace(maxUpdate: Step['maxUpdate'], path: Path, findings: Finding[]): WavePolicy {
  if (maxUpdate === undefined || maxUpdate === null) return {};
  if (typeof maxUpdate === 'number') return maxUpdate > 0 ? { maxUpdate } : { approval: true };
  if (maxUpdate === '0%') return { approval: true };
  const percentage = /^\+?\d+%$/.test(maxUpdate) ? parseInt(maxUpdate) : 0;
  if (percentage > 0) return { maxUpdate: `${Math.min(percentage, 100)}%` };
  const reading = `RollingSync reads the string ${JSON.stringify(maxUpdate)} as 1`;
  findings.push(warning(path, `${reading}, so maxUpdate is 1: for another count, write a number without quotes`));
  return { maxUpdate: 1 };
}
