import { ApiObject, type ApiObjectMetadata, Chart, JsonPatch, resolve } from 'cdk8s';
import type { Construct } from 'constructs';
import { metadataMistakes } from './metadata-check.js';
import { throwIfAny } from './mistakes.js';
import { repositoryOf } from './repository.js';
import { SYNC_WAVE_ANNOTATION } from './sync-waves.js';

export interface ResourceProps {
  /** @default - named after the construct's id, in the fleet's namespace */
  readonly metadata?: ApiObjectMetadata;
}

export interface Manifest {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: ApiObjectMetadata;
  readonly spec?: Record<string, unknown>;
}

interface ResourceType {
  readonly apiVersion: string;
  readonly kind: string;
  readonly syncWave?: number;
  /** Lets an object share its id, and so its name, with an Application in the same scope. */
  readonly idPrefix?: string;
}

/** An object with a stable name, whose spec is checked and then written exactly as given. */
export abstract class Resource extends ApiObject {
  /** cdk8s's own test is inherited, and true of every ApiObject. */
  static override [Symbol.hasInstance]<T extends ApiObject>(this: { prototype: T }, value: unknown): value is T {
    return Object.prototype.isPrototypeOf.call(this.prototype, value as object);
  }

  readonly #patches: JsonPatch[] = [];

  protected constructor(scope: Construct, id: string, type: ResourceType, metadata: ApiObjectMetadata = {}) {
    const { namespace } = repositoryOf(scope, id);
    const syncWave = type.syncWave !== undefined && { [SYNC_WAVE_ANNOTATION]: String(type.syncWave) };
    const ownId = `${type.idPrefix ?? ''}${id}`;
    // cdk8s wants every object in a chart. One made outside any gets its own, and so its own file.
    super(scope.node.scopes.some((one) => Chart.isChart(one)) ? scope : new Chart(scope, ownId), ownId, {
      apiVersion: type.apiVersion,
      kind: type.kind,
      metadata: {
        ...metadata,
        name: metadata.name ?? id,
        namespace: metadata.namespace ?? namespace,
        annotations: { ...syncWave, ...metadata.annotations },
      },
    });
  }

  /** Changes the finished manifest, after all checks. This is the way to set a field that only a newer Argo CD has. */
  override addJsonPatch(...patches: JsonPatch[]): void {
    this.#patches.push(...patches);
  }

  // cdk8s's own toJson drops nulls without a word, and is slow.
  override toJson(): Manifest {
    const metadata = this.renderMetadata();
    const mistakes = metadataMistakes(metadata);
    const spec = this.renderSpec(mistakes);
    const manifest = { apiVersion: this.apiVersion, kind: this.kind, metadata, spec };
    throwIfAny(this, mistakes);
    return this.#patches.length === 0 ? manifest : (JsonPatch.apply(manifest, ...this.#patches) as Manifest);
  }

  protected renderMetadata(): ApiObjectMetadata {
    const { name, namespace, ...others } = this.metadata.toJson() as ApiObjectMetadata;
    return { name, namespace, ...others };
  }

  /** The finished spec. Whatever is wrong with it is added to `mistakes`. */
  protected abstract renderSpec(mistakes: string[]): Record<string, unknown>;

  /** A copy in which cdk8s's lazy values and resolvers have had their turn. */
  protected resolved<T extends object>(spec: T): T {
    return resolve(['spec'], spec, this) as T;
  }
}
