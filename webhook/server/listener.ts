import { once } from 'node:events';
import type http from 'node:http';
import type https from 'node:https';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

/** Longer than the 90 s after which the API server closes an idle connection, so that the two never race. */
const KEEP_ALIVE_MS = 95_000;
/** The API server gives up on a review after this long. */
const DRAIN_MS = 10_000;

/** A server that can be shut down without failing a request. */
export class Listener<Server extends http.Server | https.Server> {
  #underWay = 0;

  constructor(readonly server: Server) {
    server.keepAliveTimeout = KEEP_ALIVE_MS;
    server.on('request', (_request, response: http.ServerResponse) => {
      this.#underWay++;
      response.once('close', () => this.#underWay--);
    });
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
    // Node's own close would also wait for spare connections, which the API server opens and may never use.
    this.server.close();
    const deadline = performance.now() + DRAIN_MS;
    do await sleep(20);
    while (this.#underWay > 0 && performance.now() < deadline);
    this.server.closeAllConnections();
  }
}
