import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { HOLD_ANNOTATION, ROLLOUT_LABEL, WAVE_LABEL } from '../../api/names.js';
import type { RolloutStatus, WaveStatus } from '../../api/rollout-status.js';
import { diff } from '../../webhook/admission/edits.js';
import { encodeRecord } from '../../webhook/admission/record.js';
import type { Application } from '../../webhook/argo/application.js';

interface Stored {
  readonly metadata: { readonly name: string };
}

export type StandInCluster = Awaited<ReturnType<typeof startStandInCluster>>;

/**
 * A stand-in for the API server, on loopback, for fleets too large for the lab. It gets, lists and watches what it is
 * given, ignores namespaces and selectors, and allows everything. No controller runs.
 */
export async function startStandInCluster() {
  const stores = new Map<string, Map<string, Stored>>();
  const watchers = new Map<ServerResponse, string>();
  const log: { plural: string; line: string }[] = [];
  const storeOf = (plural: string) => stores.get(plural) ?? stores.set(plural, new Map()).get(plural)!;

  function watch(plural: string, query: URLSearchParams, response: ServerResponse): void {
    response.flushHeaders();
    for (const entry of log.slice(Number(query.get('resourceVersion'))))
      if (entry.plural === plural) response.write(entry.line);
    watchers.set(response, plural);
    const end = () => watchers.delete(response) && response.end();
    setTimeout(end, Number(query.get('timeoutSeconds')) * 1000).unref();
    response.once('close', end);
  }

  function list(plural: string, query: URLSearchParams) {
    const all = [...storeOf(plural).values()];
    const from = Number(query.get('continue'));
    const to = from + Number(query.get('limit') ?? all.length);
    const metadata = { resourceVersion: String(log.length), continue: to < all.length ? String(to) : undefined };
    return { metadata, items: all.slice(from, to) };
  }

  const server = createServer((request, response) => {
    const { pathname, searchParams: query } = new URL(request.url ?? '', 'http://stand-in');
    const [plural = '', name] = pathname.replace(/^.*\/v1\w*\/(namespaces\/[^/]+\/)?/, '').split('/');
    if (query.has('watch')) return watch(plural, query, response);
    const allowed = request.method === 'POST' ? { status: { allowed: true } } : undefined;
    const body = allowed ?? (name ? storeOf(plural).get(name) : list(plural, query));
    response.writeHead(body ? 200 : 404).end(JSON.stringify(body ?? { kind: 'Status', message: 'not found' }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;

  const dir = await mkdtemp(join(tmpdir(), 'wavegate-stand-in-'));
  const kubeconfig = join(dir, 'kubeconfig');
  const cluster = { server: `http://127.0.0.1:${port}`, 'insecure-skip-tls-verify': true };
  const config = {
    clusters: [{ name: 'stand-in', cluster }],
    users: [{ name: 'stand-in', user: {} }],
    contexts: [{ name: 'stand-in', context: { cluster: 'stand-in', user: 'stand-in' } }],
    'current-context': 'stand-in',
  };
  await writeFile(kubeconfig, JSON.stringify(config));

  function publish(plural: string, type: string, given: Stored): void {
    const object = { ...given, metadata: { ...given.metadata, resourceVersion: String(log.length + 1) } };
    if (type === 'DELETED') storeOf(plural).delete(object.metadata.name);
    else storeOf(plural).set(object.metadata.name, object);
    const line = `${JSON.stringify({ type, object })}\n`;
    log.push({ plural, line });
    for (const [response, watched] of watchers) if (watched === plural) response.write(line);
  }

  const disconnect = () => server.close().closeAllConnections();
  return {
    kubeconfig,
    put: <T extends Stored>(plural: string, object: T) => publish(plural, 'MODIFIED', object),
    remove: (plural: string, object: Stored) => publish(plural, 'DELETED', object),
    disconnect,
    reconnect: () => once(server.listen(port, '127.0.0.1'), 'listening'),
    async stop(): Promise<void> {
      disconnect();
      await rm(dir, { recursive: true });
    },
  };
}

const metadataOf = (name: string) => ({ name, namespace: 'argocd', uid: name, resourceVersion: '', generation: 1 });

/** A Synced member that runs `web:v1`, and may hold another image. */
export function standInMember(name: string, wave: string, { held = '', health = 'Healthy', rollout = 'web' } = {}) {
  const specOf = (image: string) => ({
    project: 'default',
    source: { repoURL: 'https://git.example.com/web.git', path: 'chart', helm: { valuesObject: { image } } },
    destination: { name, namespace: 'web' },
  });
  const spec = specOf('web:v1');
  const app: Application = {
    metadata: { ...metadataOf(name), labels: { [ROLLOUT_LABEL]: rollout, [WAVE_LABEL]: wave } },
    spec,
    status: { sync: { status: 'Synced', revision: 'a'.repeat(40), comparedTo: spec }, health: { status: health } },
  };
  if (!held) return app;
  const record = encodeRecord({ parts: [{ writer: 'test', edits: diff(spec, specOf(held)), ownership: [] }] }, app);
  return { ...app, metadata: { ...app.metadata, annotations: { [HOLD_ANNOTATION]: record } } };
}

/** The rollout `web`, with these waves in its status. */
export function standInRollout(waves: Record<string, Partial<WaveStatus>>, status: RolloutStatus = {}) {
  const counts = { members: 0, ready: 0, held: 0, updating: 0, failed: 0, excluded: 0 };
  return {
    metadata: metadataOf('web'),
    spec: { waves: Object.keys(waves).map((name) => ({ name })) },
    status: {
      observedGeneration: 1,
      phase: 'Progressing',
      waves: Object.entries(waves).map(([name, wave]) => ({ name, phase: 'Waiting', ...counts, ...wave })),
      ...status,
    },
  };
}

/** 10,000 members that all hold `web:v2`, in three waves, of which the last needs approval. */
export function putLargeFleet(cluster: StandInCluster): void {
  cluster.put('waverollouts', standInRollout({ canary: {}, staging: {}, prod: { pending: { digest: 'abc' } } }));
  for (let index = 0; index < 10_000; index++) {
    const wave = index < 100 ? 'canary' : index < 1000 ? 'staging' : 'prod';
    cluster.put('applications', standInMember(`web-${index}`, wave, { held: 'web:v2' }));
  }
}
