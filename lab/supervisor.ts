import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, mkdirSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually } from './wait.js';

export interface ProcessSpec {
  file: string;
  args: string[];
  env?: Record<string, string>;
  /** Throws until the process can do its job. */
  checkReady?: () => Promise<unknown>;
}

/** Changes for one start of a process. The next start goes back to its spec. */
export interface StartOptions {
  /** Added after the usual flags, so that they win. */
  args?: string[];
  env?: Record<string, string>;
  /** Whether to wait until it is ready. @default true */
  wait?: boolean;
}

const GRACE_MS = 10_000;

/**
 * Waits for its input to close, which the kernel does however this process ends, SIGKILL included.
 * It then kills the process groups that are still listed.
 */
const REAPER = 'read _; for pid in $(cat "$1"); do kill -9 "-$pid"; done; rm -f "$1"';

export const logFile = (dir: string, name: string): string => join(dir, 'log', `${name}.log`);

/** Runs the lab's named processes, each in a process group of its own, and lets none outlive this process. */
export class Supervisor {
  private readonly specs = new Map<string, ProcessSpec>();
  private readonly running = new Map<string, ChildProcess>();
  private readonly pidFile: string;
  private reaper?: ChildProcess;
  private closed = false;

  constructor(private readonly dir: string) {
    this.pidFile = join(dir, 'pids');
  }

  define(name: string, spec: ProcessSpec): void {
    this.specs.set(name, spec);
  }

  async launch(name: string, spec: ProcessSpec): Promise<void> {
    this.define(name, spec);
    await this.start(name);
  }

  async remove(name: string): Promise<void> {
    await this.stop(name, 'SIGKILL');
    this.specs.delete(name);
  }

  /** Each process's id, or null while it is stopped. */
  list(): Record<string, number | null> {
    return Object.fromEntries([...this.specs.keys()].map((name) => [name, this.running.get(name)?.pid ?? null]));
  }

  /** Starts a process, unless it is running. */
  async start(name: string, options: StartOptions = {}): Promise<void> {
    const spec = this.spec(name);
    const child = this.running.get(name) ?? this.spawn(name, spec, options);
    if (options.wait === false || !spec.checkReady) return;
    const ended = new AbortController();
    child.once('close', (code, signal) => ended.abort(new Error(`it exited with ${code ?? signal}`)));
    try {
      await eventually(spec.checkReady, { timeout: 120_000, signal: ended.signal });
    } catch (error) {
      throw new Error(`${name} did not start: ${String(error)}\n${this.logs(name).slice(-3000)}`, { cause: error });
    }
  }

  async stop(name: string, signal: NodeJS.Signals = 'SIGTERM'): Promise<void> {
    this.spec(name);
    const child = this.running.get(name);
    if (!child) return;
    const exited = once(child, 'close');
    signalGroup(child, signal);
    // A frozen process must wake to handle the signal.
    signalGroup(child, 'SIGCONT');
    const timer = setTimeout(() => signalGroup(child, 'SIGKILL'), GRACE_MS);
    await exited;
    clearTimeout(timer);
  }

  signal(name: string, signal: NodeJS.Signals): void {
    this.spec(name);
    const child = this.running.get(name);
    if (!child) throw new Error(`${name} is not running`);
    signalGroup(child, signal);
  }

  /** All that a process has printed, across restarts. */
  logs(name: string): string {
    this.spec(name);
    const file = logFile(this.dir, name);
    return existsSync(file) ? readFileSync(file, 'utf8') : '';
  }

  /** Kills everything. The lab keeps no state that deserves a graceful shutdown. */
  async close(): Promise<void> {
    this.closed = true;
    await Promise.all([...this.running.keys()].map((name) => this.stop(name, 'SIGKILL')));
    if (!this.reaper) return;
    const reaper = this.reaper;
    this.reaper = undefined;
    reaper.stdin?.end();
    await once(reaper, 'close');
  }

  private spec(name: string): ProcessSpec {
    const spec = this.specs.get(name);
    if (!spec) throw new Error(`The lab has no process ${name}. It has ${[...this.specs.keys()].join(', ')}.`);
    return spec;
  }

  private spawn(name: string, spec: ProcessSpec, { args = [], env }: StartOptions): ChildProcess {
    if (this.closed) throw new Error('The lab has been stopped');
    this.reaper ??= spawn('sh', ['-c', REAPER, 'lab-reaper', this.pidFile], {
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore'],
    });
    mkdirSync(join(this.dir, 'log'), { recursive: true });
    const log = openSync(logFile(this.dir, name), 'a');
    const child = spawn(spec.file, [...spec.args, ...args], {
      cwd: this.dir,
      env: { ...process.env, ...spec.env, ...env },
      detached: true,
      stdio: ['ignore', log, log],
    });
    closeSync(log);
    child.once('error', (error) => writeFileSync(logFile(this.dir, name), `${error.message}\n`, { flag: 'a' }));
    child.once('close', () => {
      this.running.delete(name);
      this.writePids();
    });
    this.running.set(name, child);
    this.writePids();
    return child;
  }

  private writePids(): void {
    writeFileSync(this.pidFile, [...this.running.values()].map(({ pid }) => pid).join('\n'));
  }
}

function signalGroup({ pid }: ChildProcess, signal: NodeJS.Signals): void {
  try {
    if (pid !== undefined) process.kill(-pid, signal);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ESRCH') throw error;
  }
}
