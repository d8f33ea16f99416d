import { Cron } from 'croner';
import picomatch from 'picomatch';
import type { Destination } from './application.js';

export interface SyncWindow {
  readonly kind?: string;
  readonly schedule?: string;
  readonly duration?: string;
  readonly timeZone?: string;
  readonly applications?: readonly string[];
  readonly clusters?: readonly string[];
  readonly namespaces?: readonly string[];
  readonly andOperator?: boolean;
}

interface Target {
  readonly name: string;
  readonly destination: Destination;
}

const UNITS: Record<string, number> = { h: 3_600_000, m: 60_000, s: 1000, ms: 1 };

function isActive({ schedule = '', duration = '', timeZone }: SyncWindow, now: number): boolean {
  const length = [...duration.matchAll(/([\d.]+)(ms|h|m|s)/g)].reduce(
    (sum, [, count, unit = '']) => sum + Number(count) * (UNITS[unit] ?? 0),
    0,
  );
  // Argo CD reads an unknown time zone as UTC.
  const timezone = isTimeZone(timeZone) ? timeZone : 'UTC';
  const start = new Cron(schedule.replaceAll('?', '*'), { timezone }).nextRun(new Date(now - length));
  return !!start && start.getTime() <= now;
}

function isTimeZone(timeZone: string | undefined): boolean {
  try {
    return !!timeZone && !!Intl.DateTimeFormat('en', { timeZone });
  } catch {
    return false;
  }
}

function coverage({ applications, clusters, namespaces, andOperator }: SyncWindow): (target: Target) => boolean {
  const fields: [readonly string[] | undefined, (target: Target) => (string | undefined)[]][] = [
    [applications, ({ name }) => [name]],
    [clusters, ({ destination }) => [destination.name, destination.server]],
    [namespaces, ({ destination }) => [destination.namespace]],
  ];
  // Argo CD's `*` also matches `/`, and nothing at all.
  const flatten = (text: string) => `_${text.replaceAll('/', '\u2215')}`;
  const tests = fields.flatMap(([patterns, valuesOf]) => {
    if (!patterns?.length) return [];
    const matches = picomatch(patterns.map(flatten), { dot: true });
    return [(target: Target) => valuesOf(target).some((value) => matches(flatten(value ?? '')))];
  });
  return (target) => tests.length > 0 && tests[andOperator ? 'every' : 'some']((test) => test(target));
}

/** Tells, for an Application of a project with these windows, whether they forbid automated syncs at a time. */
export function forbidsSync(windows: readonly SyncWindow[], now: number): (target: Target) => boolean {
  const states = windows.map((window) => {
    const covers = coverage(window);
    try {
      return { covers, allows: window.kind === 'allow', active: isActive(window, now) };
    } catch {
      // Argo CD lets nothing sync under a window that it cannot read.
      return { covers, allows: false, active: true };
    }
  });
  return (target) => {
    const covering = states.filter(({ covers }) => covers(target));
    const allowing = covering.filter(({ allows }) => allows);
    const denied = covering.some(({ allows, active }) => !allows && active);
    return denied || (allowing.length > 0 && !allowing.some(({ active }) => active));
  };
}
