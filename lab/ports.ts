import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';

export const LOOPBACK = '127.0.0.1';

const taken = new Set<number>();

/**
 * A loopback port that nothing listens on. It lies below the kernel's range for outgoing connections,
 * so that none of those takes it while its process is being restarted.
 */
export async function freePort(): Promise<number> {
  for (;;) {
    const port = randomInt(20_000, 32_000);
    if (taken.has(port)) continue;
    taken.add(port);
    const server = createServer().listen(port, LOOPBACK);
    try {
      await once(server, 'listening');
      await once(server.close(), 'close');
      return port;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EADDRINUSE') throw error;
    }
  }
}

export const address = (port: number): string => `${LOOPBACK}:${port}`;

/** Throws unless the port accepts a connection. */
export async function checkPort(port: number): Promise<void> {
  const socket = connect(port, LOOPBACK);
  await once(socket, 'connect');
  socket.destroy();
}

/** Throws unless a GET of the path succeeds. */
export async function checkHttp(port: number, path: string): Promise<void> {
  const response = await fetch(`http://${address(port)}${path}`, { signal: AbortSignal.timeout(5000) });
  const body = await response.text();
  if (!response.ok) throw new Error(`${path} answered ${response.status}: ${body}`);
}
