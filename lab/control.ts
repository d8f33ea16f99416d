import { once } from 'node:events';
import { createServer, request, type IncomingMessage } from 'node:http';
import { json } from 'node:stream/consumers';
import type { Delivery } from './journal.js';
import type { Behaviour } from './kubelet.js';
import type { Program } from './programs.js';
import type { StartOptions } from './supervisor.js';

/**
 * What the process that owns a lab does for others. Processes are `etcd`, `apiserver`, `garbage-collector`, `redis`,
 * `repo-server`, `controller`, `appset`, `commit-server`, `argocd-server`, `wavegate-N` and `apiserver-CLUSTER`.
 * The name `wavegate` stands for all its replicas; starting it applies its manifests first.
 */
export interface Control {
  /** Each process's id, or null while it is stopped. */
  processes(): Promise<Record<string, number | null>>;
  start(name: string, options?: StartOptions): Promise<void>;
  /** Returns once it has exited. After ten seconds it is killed. */
  stop(name: string, signal?: NodeJS.Signals): Promise<void>;
  restart(name: string, options?: StartOptions): Promise<void>;
  signal(name: string, signal: NodeJS.Signals): Promise<void>;
  /** All of a process's log, or only the lines that contain some text. */
  logs(name: string, containing?: string): Promise<string>;
  /** Starts another API server, and registers it with Argo CD under this name. */
  addCluster(name: string, labels?: Record<string, string>): Promise<{ server: string; kubeconfig: string }>;
  removeCluster(name: string): Promise<void>;
  /** What workloads received in all clusters, oldest first. */
  journal(namespace?: string): Promise<Delivery[]>;
  behave(namespace: string, workload: string, behaviour: Behaviour): Promise<void>;
  forget(namespace: string): Promise<void>;
  /** The journal's clock. */
  now(): Promise<number>;
  /** Finds or installs a program. Going through the owner keeps two tests from installing it at once. */
  program(name: Program): Promise<string>;
}

type Methods = Record<string, (...args: unknown[]) => Promise<unknown>>;

/** Offers the methods on a Unix socket. Returns a function that stops doing so. */
export async function serveControl(socket: string, control: Control): Promise<() => void> {
  async function call(incoming: IncomingMessage): Promise<unknown> {
    const { method, args } = (await json(incoming)) as { method: string; args: unknown[] };
    if (!Object.hasOwn(control, method)) throw new Error(`The lab has no method ${method}`);
    // JSON turns an omitted argument into null.
    return (control as unknown as Methods)[method]!(...args.map((arg) => arg ?? undefined));
  }
  const server = createServer((incoming, response) => {
    call(incoming).then(
      (result) => response.end(JSON.stringify({ result })),
      (error: Error) => response.end(JSON.stringify({ error: error.message })),
    );
  });
  await once(server.listen(socket), 'listening');
  return () => server.close().closeAllConnections();
}

export function connectControl(socketPath: string): Control {
  async function call(method: string, args: unknown[]): Promise<unknown> {
    const outgoing = request({ socketPath, method: 'POST', agent: false }).end(JSON.stringify({ method, args }));
    const [response] = (await once(outgoing, 'response')) as [IncomingMessage];
    const { result, error } = (await json(response)) as { result?: unknown; error?: string };
    if (error !== undefined) throw new Error(error);
    return result;
  }
  return new Proxy({} as Control, {
    // With a `then`, it would be taken for a promise.
    get: (_, method) =>
      typeof method === 'string' && method !== 'then' ? (...args: unknown[]) => call(method, args) : undefined,
  });
}
