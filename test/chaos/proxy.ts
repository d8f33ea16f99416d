import { once } from 'node:events';
import { connect, createServer, type Server, type TLSSocket } from 'node:tls';
import { LOOPBACK } from '../../lab/ports.js';

const WATCH = /^GET \S*[?&]watch=true/;

interface Link {
  sockets: [client: TLSSocket, upstream: TLSSocket];
  /** Its latest request is a watch. */
  watching: boolean;
  swallowed: boolean;
}

/**
 * Sits between one replica and the lab's API server. It ends TLS with that server's own certificate, which lets it tell
 * watches from other connections.
 */
export class FaultyProxy {
  /** How many watches the API server has answered with 410 Gone. */
  gone = 0;
  private readonly links = new Set<Link>();
  private server?: Server;
  private stalls = 0;
  private toExpire = 0;

  constructor(
    private readonly upstreamPort: number,
    private readonly tls: { cert: Buffer; key: Buffer },
  ) {}

  async listen(port: number): Promise<void> {
    this.server = createServer({ ...this.tls, noDelay: true }, (client) => this.accept(client));
    await once(this.server.listen(port, LOOPBACK), 'listening');
  }

  close(): void {
    this.server?.close();
    this.cut();
  }

  /** Breaks connections, whatever is in flight. */
  cut(which: (link: Link) => boolean = () => true): void {
    for (const { sockets } of [...this.links].filter(which)) for (const socket of sockets) socket.destroy();
  }

  /** The open watches hear nothing more, not even their end. Writes and the Lease go on working. */
  swallowWatches(): void {
    for (const link of this.links) link.swallowed ||= link.watching;
  }

  /** Holds back all traffic, which arrives late when the returned function is called. */
  stall(): () => void {
    const pace = (change: number) => {
      this.stalls += change;
      for (const { sockets } of this.links) for (const socket of sockets) socket[this.stalls ? 'pause' : 'resume']();
    };
    pace(1);
    return () => pace(-1);
  }

  /** Breaks the watches and has as many ask for a version that is long gone, so the 410s are the API server's own. */
  expireWatches(): void {
    this.toExpire = Math.max(1, [...this.links].filter(({ watching }) => watching).length);
    this.cut(({ watching }) => watching);
  }

  private accept(client: TLSSocket): void {
    const upstream = connect({ host: LOOPBACK, port: this.upstreamPort, ca: this.tls.cert }).setNoDelay();
    const link: Link = { sockets: [client, upstream], watching: false, swallowed: false };
    this.links.add(link);
    client.on('data', (chunk: Buffer) => {
      let text = chunk.toString('latin1');
      link.watching = WATCH.test(text);
      if (link.watching && this.toExpire > 0) {
        this.toExpire--;
        text = text.replace(/resourceVersion=\d+/, 'resourceVersion=1');
      }
      upstream.write(text, 'latin1');
    });
    upstream.on('data', (chunk: Buffer) => {
      if (link.swallowed) return;
      if (link.watching && chunk.includes('"code":410')) this.gone++;
      client.write(chunk);
    });
    client.on('close', () => {
      this.links.delete(link);
      upstream.end();
    });
    upstream.on('close', () => link.swallowed || client.end());
    for (const socket of link.sockets) {
      // Every error is followed by `close`.
      socket.on('error', () => {});
      if (this.stalls) socket.pause();
    }
  }
}
