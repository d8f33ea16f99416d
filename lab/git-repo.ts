import { mkdir, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { stringify } from 'yaml';
import { output } from './run.js';

/** By path: text as it is, an object as YAML, a list as several YAML documents, or null to remove the path. */
export type Files = Record<string, string | object | null>;

/** The user's own Git settings, such as signing and hooks, must not reach the lab's commits. */
const GIT_ENV = {
  GIT_CONFIG_GLOBAL: '/dev/null',
  GIT_CONFIG_NOSYSTEM: '1',
  GIT_AUTHOR_NAME: 'Wavegate lab',
  GIT_AUTHOR_EMAIL: 'lab@wavegate.invalid',
  GIT_COMMITTER_NAME: 'Wavegate lab',
  GIT_COMMITTER_EMAIL: 'lab@wavegate.invalid',
};

export function toYaml(content: object): string {
  // Kubernetes reads YAML 1.1, where a bare `on` or `y` is a boolean.
  return [content]
    .flat()
    .map((document) => stringify(document, { version: '1.1', aliasDuplicateObjects: false }))
    .join('---\n');
}

export async function writeFiles(dir: string, files: Files): Promise<void> {
  for (const [name, content] of Object.entries(files)) {
    const path = join(dir, name);
    if (content === null) {
      await rm(path, { recursive: true, force: true });
    } else {
      await mkdir(dirname(path), { recursive: true });
      await writeFile(path, typeof content === 'string' ? content : toYaml(content));
    }
  }
}

/** A local repository, on branch `main`, that Argo CD reads through a file:// URL. */
export class GitRepo {
  readonly url: string;

  private constructor(readonly dir: string) {
    this.url = pathToFileURL(dir).href;
  }

  static async create(dir: string): Promise<GitRepo> {
    await mkdir(dir, { recursive: true });
    const repo = new GitRepo(dir);
    await repo.git('init', '--quiet', '--template=', '--initial-branch=main');
    return repo;
  }

  /** Commits the files, and anything else that changed in the folder. Returns the SHA. */
  async commit(files: Files = {}, message = 'Change the fleet'): Promise<string> {
    await writeFiles(this.dir, files);
    await this.git('add', '--all');
    await this.git('commit', '--quiet', '--allow-empty', '--message', message);
    return this.git('rev-parse', 'HEAD');
  }

  async git(...args: string[]): Promise<string> {
    return (await output('git', args, { cwd: this.dir, env: GIT_ENV })).trim();
  }
}
