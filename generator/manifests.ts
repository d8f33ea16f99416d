import { Chart, type ChartProps } from 'cdk8s';
import type { Construct } from 'constructs';
import { nameMistakes } from './metadata-check.js';
import { type GitSource, repositoryOf } from './repository.js';

export function manifestsFolder(id: string): string {
  return `manifests/${id}`;
}

/** A cdk8s chart of workloads, written to a folder of its own for an Application to deploy. */
export class Manifests extends Chart {
  /** cdk8s's own test is inherited, and true of every Chart. */
  static override [Symbol.hasInstance]<T extends Chart>(this: { prototype: T }, value: unknown): value is T {
    return Object.prototype.isPrototypeOf.call(this.prototype, value as object);
  }

  /** Where its objects are written, within the fleet's output. */
  readonly folder = manifestsFolder(this.node.id);

  constructor(scope: Construct, id: string, props?: ChartProps) {
    repositoryOf(scope, id);
    super(scope, id, props);
    this.node.addValidation({ validate: () => nameMistakes(id) });
  }

  /** The `source` of an Application that deploys this chart. */
  get source(): GitSource {
    return repositoryOf(this, this.node.id).output(this.folder);
  }
}
