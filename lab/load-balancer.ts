import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { LOOPBACK } from './ports.js';

/** Stands in for a Service: spreads connections over the backends, and skips those that refuse. Returns its stop. */
export async function startLoadBalancer(port: number, backends: number[]): Promise<() => void> {
  const clients = new Set<Socket>();
  let next = 0;

  function forward(client: Socket, [backend, ...others]: number[]): void {
    if (backend === undefined || client.destroyed) return void client.destroy();
    const upstream = connect({ port: backend, host: LOOPBACK, noDelay: true });
    const tryAnother = () => forward(client, others);
    client.once('close', () => upstream.destroy());
    upstream.once('error', tryAnother).once('connect', () => {
      next = backends.indexOf(backend) + 1;
      upstream.off('error', tryAnother).on('error', () => client.destroy());
      client.pipe(upstream).pipe(client);
    });
  }

  const server = createServer({ noDelay: true }, (client) => {
    clients.add(client);
    client.on('error', () => client.destroy()).on('close', () => clients.delete(client));
    forward(client, [...backends.slice(next), ...backends.slice(0, next)]);
  });
  await once(server.listen(port, LOOPBACK), 'listening');
  return () => {
    server.close();
    for (const client of clients) client.destroy();
  };
}
