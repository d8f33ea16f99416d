import { existsSync } from 'node:fs';
import { dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import type { IConstruct } from 'constructs';
import { at, SynthError } from './mistakes.js';

/** A folder of the fleet's Git repository, as an Application's `source`. */
export interface GitSource {
  readonly repoURL: string;
  readonly path: string;
  readonly targetRevision: string;
}

/** What constructs need to know of their Fleet. */
export interface Repository {
  readonly namespace: string;
  /** A folder of the fleet's output. */
  output(folder: string): GitSource;
}

export const REPOSITORY_CONTEXT = 'wavegate.repository';

export function repositoryOf(scope: IConstruct, id: string): Repository {
  const repository = scope.node.root.node.tryGetContext(REPOSITORY_CONTEXT) as Repository | undefined;
  if (repository) return repository;
  throw new SynthError([
    at(scope, `"${id}" is not inside a Fleet: write new Fleet({ repoURL }) in place of new App()`),
  ]);
}

function gitRootOf(folder: string): string | undefined {
  if (existsSync(join(folder, '.git'))) return folder;
  return dirname(folder) === folder ? undefined : gitRootOf(dirname(folder));
}

/** Where a folder is in its Git repository, or undefined if outside it. Before `git init`, `top` stands for its top. */
export function pathInRepository(folder: string, top = '.'): string | undefined {
  const path = relative(gitRootOf(resolve(folder)) ?? top, folder);
  return path.split(sep)[0] === '..' || isAbsolute(path) ? undefined : path.replaceAll(sep, '/');
}
