import { once } from 'node:events';
import type http from 'node:http';
import type https from 'node:https';
import type { AddressInfo } from 'node:net';

/** Longer than the 90 s after which the API server closes an idle connection, so that the two never race. */
const KEEP_ALIVE_MS = 95_000;
/** The API server gives up on a review after this long. */
const DRAIN_MS = 10_000;

/** A server that can be shut down without failing a request. */
export class Listener<Server extends http.Server | https.Server> {
  constructor(readonly server: Server) {
    server.keepAliveTimeout = KEEP_ALIVE_MS;
  }

  /** Returns the port, which is news if 0 was asked for. */
  async listen(port: number, host: string | undefined): Promise<number> {
    await once(this.server.listen(port, host), 'listening');
    return (this.server.address() as AddressInfo).port;
  }

  /** From now on each answer closes its connection, which moves the client to another replica. */
  shedConnections(): void {
    this.server.prependListener('request', (_request, response: http.ServerResponse) =>
      response.setHeader('connection', 'close'),
    );
  }

  /** Takes no more connections, and waits for the requests under way. */
  async close(): Promise<void> {
    // Node closes the connections that are idle now, and not those that become so.
    const sweep = setInterval(() => this.server.closeIdleConnections(), 50);
    const closed = once(this.server.close(), 'close', { signal: AbortSignal.timeout(DRAIN_MS) });
    await closed.catch(() => this.server.closeAllConnections());
    clearInterval(sweep);
  }
}
