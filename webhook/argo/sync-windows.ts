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

const UNITS: Record<string, number> = { h: 3_600_000, m: 60_000, s: 1000, ms: 1, us: 1e-3, µs: 1e-3, ns: 1e-6 };
const DURATION_PART = /(\d+\.?\d*|\.\d+)(ms|us|µs|ns|h|m|s)/g;

/** Milliseconds in a duration as Go writes it, which has fractions and no days. */
function lengthOf(duration: string): number {
  if (duration !== '0' && (!duration || duration.replaceAll(DURATION_PART, ''))) throw new Error('not a duration');
  const parts = [...duration.matchAll(DURATION_PART)];
  return parts.reduce((sum, [, count, unit = '']) => sum + Number(count) * (UNITS[unit] ?? 0), 0);
}

/** How far a time zone is ahead of UTC. Argo CD reads an unknown one as UTC. */
function offsetOf(timeZone: string | undefined, now: number): number {
  try {
    const text = Intl.DateTimeFormat('en', { timeZone: timeZone || 'UTC', timeZoneName: 'longOffset' }).format(now);
    const [, sign = '+', hours = 0, minutes = 0] = /GMT([+-])(\d+):(\d+)/.exec(text) ?? [];
    return (sign === '+' ? 1 : -1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
  } catch {
    return 0;
  }
}

function isActive({ schedule = '', duration = '', timeZone }: SyncWindow, now: number): boolean {
  const [, timezone = 'UTC', fields] = /^(?:(?:CRON_)?TZ=(\S+) )?\s*((?:\S+\s+){4}\S+)\s*$/.exec(schedule) ?? [];
  if (!fields) throw new Error('not a schedule of five fields');
  // Argo CD applies the zone's present offset to the window's start too, even if the clocks have changed since.
  const local = now + offsetOf(timeZone, now);
  const cron = new Cron(fields.replaceAll('?', '*'), { timezone, sloppyRanges: true });
  // For a date that never comes, Argo CD takes the window to have started long ago.
  return (cron.nextRun(new Date(local - lengthOf(duration)))?.getTime() ?? 0) <= local;
}

function coverage({ applications, clusters, namespaces, andOperator }: SyncWindow): (target: Target) => boolean {
  const fields: [readonly string[] | undefined, (target: Target) => (string | undefined)[]][] = [
    [applications, ({ name }) => [name]],
    [clusters, ({ destination }) => [destination.name, destination.server].filter(Boolean)],
    [namespaces, ({ destination }) => [destination.namespace]],
  ];
  // Argo CD's `*` also matches `/`, and nothing at all.
  const flatten = (text: string) => `_${text.replaceAll('/', '\u2215')}`;
  const tests = fields.flatMap(([patterns, valuesOf]) => {
    if (!patterns?.length) return [];
    const matches = picomatch(patterns.map(flatten), { dot: true, posix: true, noextglob: true });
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
