import type { Wave } from './draft.js';
import type { Standing, Test } from './lineup.js';
import { because, type Reason } from './reasons.js';
import { share } from './waves.js';

const countsAsFailed: Test = ({ failed, excused }) => failed && !excused;

export const failuresOf = (wave: Wave): readonly Standing[] => wave.lineup.where(countsAsFailed);

/** More of the wave's members have failed than it tolerates. */
export function tooManyFailures(wave: Wave): Reason | undefined {
  const failures = failuresOf(wave);
  const [first] = failures;
  if (!first || failures.length <= share(wave.policy.maxFailures ?? 0, wave)) return undefined;
  const others = failures.length > 1 ? `, and ${failures.length - 1} more failed` : '';
  return because('MembersFailed', `${first.name} failed in wave ${wave.name}: ${first.trouble?.message}${others}`);
}

export function failedCheck(wave: Wave): Reason | undefined {
  const failed = wave.state.checks?.find(({ result }) => result === 'Failed');
  return failed && because('CheckFailed', `the check ${failed.name} failed in wave ${wave.name}: ${failed.message}`);
}

/** Nothing is measured after a check has failed, so the soak must start again when that result goes. */
export function forgetChecks(wave: Wave): void {
  if (failedCheck(wave)) wave.state.readySince = undefined;
  wave.state.checks = undefined;
}

export const isFailure = (why: Reason | undefined): boolean =>
  why?.reason === 'MembersFailed' || why?.reason === 'CheckFailed';
