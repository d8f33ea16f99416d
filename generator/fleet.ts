import { posix } from 'node:path';
import { App, type AppProps } from 'cdk8s';
import type { IConstruct } from 'constructs';
import { DEFAULT_NAMESPACE } from '../api/names.js';
import { installMistakes } from './install-order.js';
import { Layout } from './layout.js';
import { Manifests, manifestsFolder } from './manifests.js';
import { at, SynthError, throwIfAny } from './mistakes.js';
import { hasParameter } from './parameters.js';
import { type GitSource, pathInRepository, type Repository, REPOSITORY_CONTEXT } from './repository.js';
import { planWaves } from './wave-plan.js';
import { writeOutput } from './write-output.js';

export interface FleetProps extends Pick<AppProps, 'outdir' | 'resolvers'> {
  /** The Git repository that the output is committed to, as Argo CD reaches it. */
  readonly repoURL: string;
  /**
   * The branch, tag or commit that Argo CD follows.
   * @default 'HEAD'
   */
  readonly targetRevision?: string;
  /**
   * Where the output is in that repository.
   * @default - where `outdir` is in the Git repository around it
   */
  readonly path?: string;
  /**
   * The namespace of Applications, ApplicationSets, AppProjects and WaveRollouts.
   * @default 'argocd'
   */
  readonly namespace?: string;
}

/** A cdk8s app whose output is laid out for Argo CD to read from Git. */
export class Fleet extends App {
  readonly repoURL: string;
  readonly targetRevision: string;
  readonly namespace: string;
  #path: string | undefined;
  readonly #manifestsUsed = new Set<string>();

  constructor({ repoURL, targetRevision = 'HEAD', path, namespace = DEFAULT_NAMESPACE, ...props }: FleetProps) {
    super(props);
    if (!repoURL) throwIfAny(this, ['a Fleet needs repoURL: the Git repository that its output is committed to']);
    if (path !== undefined && /^(\/|\.\.(\/|$))/.test(posix.normalize(path)))
      throwIfAny(this, [`the path "${path}" is outside the repository: give it from the repository's top, like dist`]);
    this.repoURL = repoURL;
    this.targetRevision = targetRevision;
    this.namespace = namespace;
    this.#path = path;
    const repository: Repository = { namespace, output: (folder) => this.#output(folder) };
    this.node.setContext(REPOSITORY_CONTEXT, repository);
    // As a validation, it also runs before cdk8s's own `Testing.synth` and `Chart.toJson`.
    this.node.addValidation({
      validate: () => {
        const constructs = this.node.findAll();
        return [...planWaves(constructs), ...installMistakes(constructs), ...this.#missingManifests(constructs)];
      },
    });
  }

  /** The `source` for a folder of the fleet's repository, such as a Helm chart kept beside the code. */
  source(path: string): GitSource {
    return { repoURL: this.repoURL, path, targetRevision: this.targetRevision };
  }

  /** The `source` for the Manifests with this id, which may hold parameters. */
  manifests(id: string): GitSource {
    if (!hasParameter(id)) this.#manifestsUsed.add(id);
    return this.#output(manifestsFolder(id));
  }

  #missingManifests(constructs: readonly IConstruct[]): string[] {
    const made = new Set(constructs.filter((one) => one instanceof Manifests).map(({ node }) => node.id));
    return [...this.#manifestsUsed]
      .filter((id) => !made.has(id))
      .map((id) => `fleet.manifests('${id}') names no Manifests: make one with that id, or correct it`);
  }

  #output(folder: string): GitSource {
    // Output outside any repository is a preview, as with `cdk8s synth --stdout`, of what would go to dist/.
    this.#path ??= pathInRepository(this.outdir) ?? pathInRepository('dist')!;
    return this.source(posix.join(this.#path, folder));
  }

  /** The text of each file by its path within `outdir`. Throws a `SynthError` that lists every mistake. */
  files(): Map<string, string> {
    const constructs = this.node.findAll();
    const invalid = constructs.flatMap((construct) =>
      construct.node.validate().map((mistake) => at(construct, mistake)),
    );
    const { files, mistakes } = new Layout(constructs, this.outputFileExtension);
    if (invalid.length + mistakes.length > 0) throw new SynthError([...invalid, ...mistakes]);
    return files;
  }

  /** Writes the files and removes those of constructs that are gone. After a mistake it changes nothing. */
  override synth(): void {
    writeOutput(this.outdir, this.files());
  }

  override synthYaml(): string {
    return [...this.files().values()].join('---\n');
  }
}
