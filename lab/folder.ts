import { chmod, mkdir, mkdtemp, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';

const OWNER_FILE = 'wavegate-lab.pid';

/** Marks a folder as in use for as long as this process lives. */
export async function markOwned(dir: string): Promise<void> {
  await mkdir(dir, { recursive: true });
  await writeFile(join(dir, OWNER_FILE), String(process.pid));
}

/** Whether the folder was marked by a process that has since ended. */
export async function isAbandoned(dir: string): Promise<boolean> {
  try {
    process.kill(Number(await readFile(join(dir, OWNER_FILE), 'utf8')), 0);
    return false;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH';
  }
}

/** An empty, private folder for a lab. What an earlier lab left there is removed, and nothing else ever is. */
export async function claimFolder(asked: string | undefined): Promise<string> {
  const dir = asked ? resolve(asked) : await mkdtemp(join(tmpdir(), 'wavegate-lab-'));
  if (await isAbandoned(dir)) await rm(dir, { recursive: true });
  await mkdir(dir, { recursive: true });
  const files = await readdir(dir);
  if (files.includes(OWNER_FILE)) throw new Error(`A lab is already running in ${dir}`);
  if (files.length > 0) throw new Error(`${dir} is not empty. Give the lab a folder of its own.`);
  // It will hold an admin's token, and a socket that starts processes.
  await chmod(dir, 0o700);
  await markOwned(dir);
  return dir;
}
