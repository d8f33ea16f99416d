import { once } from 'node:events';
import { createServer, type IncomingMessage, type RequestListener, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { onTestFinished } from 'vitest';
import { KubeClient } from '../../../webhook/kube/client.js';
import type { KubeContext } from '../../../webhook/kube/kubeconfig.js';

/** Serves on loopback until the test ends, and returns the base URL. */
export async function listen(handler: RequestListener): Promise<string> {
  const server = createServer(handler);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** A client of a stand-in for the API server, which answers as the test tells it to. */
export async function standIn(
  answer: (query: URLSearchParams, response: ServerResponse, request: IncomingMessage) => unknown,
  user: KubeContext['user'] = { name: 'test' },
): Promise<KubeClient> {
  const server = await listen(
    (request, response) => void answer(new URLSearchParams(request.url?.split('?')[1]), response, request),
  );
  return new KubeClient({ cluster: { name: 'stand-in', server, skipTLSVerify: false }, user });
}
