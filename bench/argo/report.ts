import { median, seconds, table } from '../../lab/figures.js';
import type { Way } from './fleet.js';
import type { Run } from './measure.js';

export const TITLES: Record<Way, string> = { wavegate: 'Wavegate', rollingsync: 'RollingSync', ungated: 'no gate' };

export function describeRun({ way, milliseconds, writes, waves, early }: Run): string {
  const spans = waves.map(({ from, to }) => `${(from / 1000).toFixed(1)}-${(to / 1000).toFixed(1)}`).join(', ');
  const order = waves.length ? `; waves at ${spans} s; ${early ? `${early} out of order` : 'in order'}` : '';
  return `${TITLES[way].padEnd(12)} ${seconds(milliseconds, 2)}, ${writes.toFixed(1)} writes per Application${order}`;
}

/** The medians of each way side by side, and their ratios. */
export function summarise(runs: Run[]): string {
  const ways = [...new Set(runs.map(({ way }) => way))].sort().reverse();
  const of = (way: Way) => runs.filter((run) => run.way === way);
  const typical = (way: Way, figure: (run: Run) => number) => median(of(way).map(figure));
  const row = (title: string, digits: number, figure: (run: Run) => number) => [
    title,
    ...ways.map((way) => typical(way, figure).toFixed(digits)),
  ];
  const breakdown = (title: string, digits: number, field: 'requests' | 'cpu') =>
    [...new Set(runs.flatMap((run) => Object.keys(run[field])))]
      .sort()
      .map((key) => row(`${title}: ${key}`, digits, (run) => run[field][key] ?? 0));
  const figures = table([
    ['median', ...ways.map((way) => TITLES[way])],
    row('seconds', 2, (run) => run.milliseconds / 1000),
    ['workloads out of order, all runs', ...ways.map((way) => String(of(way).reduce((n, { early }) => n + early, 0)))],
    row('most workloads updating at once', 0, (run) => run.inFlight),
    row('stored writes per Application', 1, (run) => run.writes),
    ...breakdown('write requests', 0, 'requests'),
    ...breakdown('CPU seconds', 2, 'cpu'),
  ]);

  const ratio = (a: Way, b: Way) => typical(a, (run) => run.milliseconds) / typical(b, (run) => run.milliseconds);
  const extraWrites = typical('wavegate', (run) => run.writes) - typical('ungated', (run) => run.writes);
  const ratios: [string, number][] = [
    ['RollingSync time / Wavegate time', ratio('rollingsync', 'wavegate')],
    ['RollingSync time / no gate time', ratio('rollingsync', 'ungated')],
    ['Wavegate time / no gate time', ratio('wavegate', 'ungated')],
    ['Wavegate writes - no gate writes, per Application', extraWrites],
  ];
  const known = ratios.filter(([, value]) => !Number.isNaN(value)).map(([title, value]) => [title, value.toFixed(2)]);
  return `${figures}\n\n${table(known)}`;
}
