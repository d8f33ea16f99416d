import { NAME } from '../../api/names.js';
import { hasStatus } from './kube-error.js';
import { loadContext, type ConnectOptions, type KubeContext } from './kubeconfig.js';
import { resourcePath, type KubeObject, type Resource } from './resources.js';
import { Transport, type Call, type CallOptions } from './transport.js';

export { hasStatus, KubeError } from './kube-error.js';

/** 250 Applications of 10 kB parse in about 15 ms, which is as long as admission should wait for the thread. */
const PAGE_SIZE = 250;

const PATCH_TYPES = {
  merge: 'application/merge-patch+json',
  json: 'application/json-patch+json',
  apply: 'application/apply-patch+yaml',
};

export interface ObjectRef {
  readonly namespace?: string;
  readonly name: string;
}

export interface Selection {
  /** @default all namespaces */
  readonly namespace?: string;
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
}

export interface ListOptions extends Selection, CallOptions {
  readonly pageSize?: number;
}

export interface WriteOptions extends CallOptions {
  readonly subresource?: string;
  readonly dryRun?: boolean;
  /** @default 'wavegate' */
  readonly fieldManager?: string;
}

export interface PatchOptions extends WriteOptions {
  /** @default 'merge' */
  readonly type?: keyof typeof PATCH_TYPES;
  /** For `apply`: take fields over from other managers. */
  readonly force?: boolean;
}

export interface DeleteOptions extends CallOptions {
  readonly preconditions?: { readonly uid?: string; readonly resourceVersion?: string };
  readonly propagationPolicy?: 'Foreground' | 'Background' | 'Orphan';
  readonly dryRun?: boolean;
}

export interface Page<T> {
  readonly items: T[];
  readonly metadata: { readonly resourceVersion: string; readonly continue?: string };
}

/** Reads and writes plain JSON, so that no field is dropped for being unknown. */
export class KubeClient {
  /** The namespace that the context names, if any. */
  readonly namespace: string | undefined;
  readonly transport: Transport;

  constructor(context: KubeContext) {
    this.namespace = context.namespace;
    this.transport = new Transport(context);
  }

  async get<T = KubeObject>(resource: Resource, { namespace, name }: ObjectRef, options: CallOptions = {}): Promise<T> {
    return this.transport.json({ ...options, method: 'GET', path: resourcePath(resource, { namespace, name }) });
  }

  /** Like `get`, but undefined if there is no such object. */
  async find<T = KubeObject>(resource: Resource, ref: ObjectRef, options?: CallOptions): Promise<T | undefined> {
    try {
      return await this.get<T>(resource, ref, options);
    } catch (error) {
      if (hasStatus(error, 404)) return undefined;
      throw error;
    }
  }

  async list<T = KubeObject>(resource: Resource, options?: ListOptions): Promise<T[]> {
    const items: T[] = [];
    for await (const page of this.pages<T>(resource, options)) items.push(...page.items);
    return items;
  }

  /** From the API server's own cache, which may be behind. It filters in memory, where etcd would first send it every object. */
  async listCached<T = KubeObject>(resource: Resource, options: Selection & CallOptions): Promise<T[]> {
    const { namespace, labelSelector, fieldSelector, signal, timeoutMs } = options;
    const path = resourcePath(resource, { namespace });
    const query = { labelSelector, fieldSelector, resourceVersion: '0' };
    return (await this.transport.json<Page<T>>({ method: 'GET', path, query, signal, timeoutMs })).items;
  }

  /** One consistent list, a page at a time. */
  async *pages<T = KubeObject>(resource: Resource, options: ListOptions = {}): AsyncGenerator<Page<T>> {
    const { namespace, labelSelector, fieldSelector, pageSize = PAGE_SIZE, signal, timeoutMs } = options;
    const path = resourcePath(resource, { namespace });
    let next: string | undefined;
    do {
      const query = { labelSelector, fieldSelector, limit: pageSize, continue: next };
      const page = await this.transport.json<Page<T>>({ method: 'GET', path, query, signal, timeoutMs });
      next = page.metadata.continue;
      yield page;
    } while (next);
  }

  /** Fills in `apiVersion` and `kind`, and takes the namespace from the object. */
  async create<T = KubeObject>(
    resource: Resource,
    object: KubeObject | { metadata?: Partial<ObjectRef> & Record<string, unknown>; [field: string]: unknown },
    options: WriteOptions = {},
  ): Promise<T> {
    const path = resourcePath(resource, { namespace: object.metadata?.namespace });
    return this.#write({ method: 'POST', path, body: typed(resource, object) }, options);
  }

  async replace<T extends { metadata: ObjectRef }>(
    resource: Resource,
    object: T,
    options: WriteOptions = {},
  ): Promise<T> {
    const { namespace, name } = object.metadata;
    const path = resourcePath(resource, { namespace, name, subresource: options.subresource });
    return this.#write({ method: 'PUT', path, body: typed(resource, object) }, options);
  }

  async patch<T = KubeObject>(
    resource: Resource,
    { namespace, name }: ObjectRef,
    patch: object,
    options: PatchOptions = {},
  ): Promise<T> {
    const { type = 'merge', subresource, force } = options;
    const path = resourcePath(resource, { namespace, name, subresource });
    const body = type === 'apply' ? typed(resource, patch) : patch;
    return this.#write({ method: 'PATCH', path, body, contentType: PATCH_TYPES[type], query: { force } }, options);
  }

  async delete(resource: Resource, { namespace, name }: ObjectRef, options: DeleteOptions = {}): Promise<void> {
    const { preconditions, propagationPolicy, dryRun, signal, timeoutMs } = options;
    const body = {
      apiVersion: 'v1',
      kind: 'DeleteOptions',
      preconditions,
      propagationPolicy,
      dryRun: dryRun ? ['All'] : undefined,
    };
    await this.transport.json({
      method: 'DELETE',
      path: resourcePath(resource, { namespace, name }),
      body,
      signal,
      timeoutMs,
    });
  }

  /** Ends every connection. Idle ones do not keep the process alive. */
  close(): void {
    this.transport.close();
  }

  #write<T>(call: Call, { dryRun, fieldManager = NAME, signal, timeoutMs }: WriteOptions): Promise<T> {
    return this.transport.json({
      ...call,
      signal,
      timeoutMs,
      query: { ...call.query, fieldManager, dryRun: dryRun ? 'All' : undefined },
    });
  }
}

const typed = ({ apiVersion, kind }: Resource, object: object) => ({ apiVersion, kind, ...object });

/** Reads the kubeconfig. The first call opens the connection. */
export function connect(options: ConnectOptions = {}): KubeClient {
  return new KubeClient(loadContext(options));
}
