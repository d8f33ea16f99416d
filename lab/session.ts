import { randomBytes } from 'node:crypto';
import { attachLab, type Lab } from './attach.js';
import { markOwned } from './folder.js';
import { startLab, type LabOptions } from './lab.js';
import { buildWavegate } from './wavegate.js';
import { removeTest, testFolder } from './clean-up.js';

export interface Session {
  lab: Lab;
  /** Goes into the name of all that the run makes, and names its namespace. */
  id: string;
  /** A folder for the run's own files. */
  dir: string;
  /** Aborts when the run ends, for whatever reason. */
  signal: AbortSignal;
}

/** The folder of a running lab to use in place of a new one. */
export const SHARED_LAB = process.env.WAVEGATE_LAB;

/**
 * Runs `body` in a lab and leaves nothing behind, also after an error or Ctrl-C. A shared lab is rid of all that has the
 * session's id in its name, and `tidy` removes the rest.
 */
export async function withLab<T>(
  options: LabOptions,
  body: (session: Session) => Promise<T>,
  tidy?: (lab: Lab) => Promise<void>,
): Promise<T> {
  const ended = new AbortController();
  const interrupted = new Promise<never>((_, reject) => {
    // npm and tsx pass signals on, so one Ctrl-C can arrive several times.
    for (const name of ['SIGINT', 'SIGTERM']) process.on(name, () => reject(new Interrupted()));
  });
  interrupted.catch(() => ended.abort());
  if (!SHARED_LAB) await buildWavegate();
  const progress = (step: string) => {
    if (ended.signal.aborted) throw new Interrupted();
    console.log(step);
  };
  const owned = SHARED_LAB ? undefined : await startLab({ progress, ...options });
  const lab = owned ?? (await attachLab(SHARED_LAB!));
  const id = `run${randomBytes(3).toString('hex')}`;
  const dir = testFolder(lab, id);
  try {
    await markOwned(dir);
    await lab.api.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: id } });
    return await Promise.race([interrupted, body({ lab, id, dir, signal: ended.signal })]);
  } finally {
    ended.abort();
    if (!owned) await tidy?.(lab);
    await (owned ? owned.stop() : removeTest(lab, id));
  }
}

class Interrupted extends Error {}

/** Runs a script to its end, and exits with 1 and a message if it throws. */
export async function main(script: () => Promise<unknown>): Promise<never> {
  try {
    await script();
    process.exit();
  } catch (error) {
    if (error instanceof Interrupted) process.exit(130);
    console.error(`error: ${error instanceof Error ? error.message : String(error)}`);
    process.exit(1);
  }
}

/** Asks Argo CD to look at Git again, as its Git webhook does after a push. */
export const refresh = (lab: Lab, application: string): Promise<unknown> =>
  lab.api.patch('Application', application, { metadata: { annotations: { 'argocd.argoproj.io/refresh': 'normal' } } });

/** Works through the items in order, a few at a time. */
export async function inParallel<T>(items: readonly T[], width: number, work: (item: T) => Promise<unknown>) {
  const queue = items.values();
  const worker = async () => {
    for (const item of queue) await work(item);
  };
  await Promise.all(Array.from({ length: width }, worker));
}
