import { mkdir, readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import type { Lab } from '../lab/attach.js';
import type { StartOptions } from '../lab/supervisor.js';

/** Linux reports processor time in these, whatever its own tick is. */
const TICKS_PER_SECOND = 100;

/** With the children that it has waited for, such as the repo server's `git`. */
async function cpuSeconds(pid: number): Promise<number> {
  const stat = await readFile(`/proc/${pid}/stat`, 'utf8');
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return fields.slice(11, 15).reduce((sum, ticks) => sum + Number(ticks), 0) / TICKS_PER_SECOND;
}

/** Returns a function that gives the CPU seconds that each of the lab's processes has used since now. */
export async function meterCpu(lab: Lab): Promise<() => Promise<Record<string, number>>> {
  const processes = Object.entries({ ...(await lab.control.processes()), harness: process.pid });
  const running = processes.flatMap(([name, pid]) => (pid ? [{ name, pid }] : []));
  const read = () => Promise.all(running.map(({ pid }) => cpuSeconds(pid)));
  const before = await read();
  return async () => Object.fromEntries((await read()).map((used, i) => [running[i]!.name, used - before[i]!]));
}

/** The first replica's resident memory in megabytes: now, and the most since it started. */
export async function residentMemory(lab: Lab): Promise<{ now: number; peak: number }> {
  const status = await readFile(`/proc/${(await lab.control.processes())['wavegate-0']}/status`, 'utf8');
  const megabytes = (field: string) => (Number(new RegExp(`${field}:\\s+(\\d+)`).exec(status)?.[1]) * 1024) / 1e6;
  return { now: megabytes('VmRSS'), peak: megabytes('VmHWM') };
}

/** Makes one start of Wavegate write a V8 CPU profile into the folder when it stops. */
export async function profiled(folder: string, name: string): Promise<StartOptions> {
  await mkdir(folder, { recursive: true });
  const preload = new URL('cpu-profile.mjs', import.meta.url).href;
  return { env: { NODE_OPTIONS: `--import=${preload}`, CPU_PROFILE: resolve(folder, `${name}.cpuprofile`) } };
}
