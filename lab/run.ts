import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';

export interface RunResult {
  stdout: string;
  stderr: string;
  /** -1 when a signal ended the command. */
  code: number;
}

export interface RunOptions {
  input?: string;
  /** Added to this process's environment. */
  env?: Record<string, string>;
  cwd?: string;
  /** Ends the command early. */
  signal?: AbortSignal;
}

/** Runs a command to its end. A non-zero exit is a result, not an error. */
export async function run(file: string, args: string[], options: RunOptions = {}): Promise<RunResult> {
  const child = spawn(file, args, { cwd: options.cwd, env: { ...process.env, ...options.env } });
  const end = () => child.kill();
  options.signal?.addEventListener('abort', end);
  // A command may exit without reading its input.
  child.stdin.on('error', () => {}).end(options.input);
  const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  options.signal?.removeEventListener('abort', end);
  return { stdout, stderr, code: child.exitCode ?? -1 };
}

/** Runs a command that must succeed, and returns what it printed. */
export async function output(file: string, args: string[], options?: RunOptions): Promise<string> {
  const { stdout, stderr, code } = await run(file, args, options);
  if (code !== 0) throw new Error(`${[file, ...args].join(' ')} exited with ${code}:\n${stderr}${stdout}`);
  return stdout;
}
