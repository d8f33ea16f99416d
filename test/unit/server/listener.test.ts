import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { Listener } from '../../../webhook/server/listener.js';

test('closing waits for a request under way, and not for a connection that was never used', async () => {
  const listener = new Listener(createServer());
  const port = await listener.listen(0, '127.0.0.1');
  const spare = connect(port, '127.0.0.1').resume();
  await once(listener.server, 'connection');
  listener.shedConnections();
  const answer = fetch(`http://127.0.0.1:${port}`);
  const [, response] = (await once(listener.server, 'request')) as [unknown, ServerResponse];

  const closed = Promise.all([listener.close(), once(spare, 'close')]).then(() => 'closed');
  expect(await Promise.race([closed, sleep(100, 'waiting')])).toBe('waiting');
  response.end('done');
  expect((await answer).headers.get('connection')).toBe('close');
  expect(await (await answer).text()).toBe('done');
  expect(await Promise.race([closed, sleep(8000, 'waiting', { ref: false })])).toBe('closed');
});
