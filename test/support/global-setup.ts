import type { TestProject } from 'vitest/node';
import { attachLab } from '../../lab/attach.js';
import { FULL_LAB, startLab } from '../../lab/lab.js';
import { buildWavegate } from '../../lab/wavegate.js';
import { removeAbandoned } from '../../lab/clean-up.js';

declare module 'vitest' {
  interface ProvidedContext {
    labDir: string;
    /** Vitest reads `sequence.concurrent` only for all projects at once. */
    concurrent?: boolean;
  }
}

/** Joins the lab that WAVEGATE_LAB names, or starts one and names it there for the projects that follow. */
export default async function setup(project: TestProject): Promise<(() => Promise<void>) | undefined> {
  if (process.env.WAVEGATE_LAB) {
    const lab = await attachLab(process.env.WAVEGATE_LAB);
    await removeAbandoned(lab);
    project.provide('labDir', lab.dir);
    return undefined;
  }
  await buildWavegate();
  const lab = await startLab({ ...FULL_LAB, progress: console.log });
  process.env.WAVEGATE_LAB = lab.dir;
  project.provide('labDir', lab.dir);
  return () => lab.stop();
}
