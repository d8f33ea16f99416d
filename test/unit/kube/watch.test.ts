import type { ServerResponse } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { APPLICATIONS, type KubeObject } from '../../../webhook/kube/resources.js';
import { Watch, type WatchTimings } from '../../../webhook/kube/watch.js';
import { standIn } from './stand-in-server.js';

const object = (name: string, resourceVersion: string, uid = name): KubeObject => ({
  metadata: { name, resourceVersion, uid },
});
const line = (type: string, body: object) => `${JSON.stringify({ type, object: body })}\n`;

/** A watch of a stand-in server, which lists `items` one to a page and leaves each watch for the test to write to. */
async function watching(items: KubeObject[], timings: Partial<WatchTimings> = {}) {
  const server = { items, lists: 0, watches: [] as { from: string | null; response: ServerResponse }[] };
  const client = await standIn((query, response) => {
    if (query.has('watch')) {
      server.watches.push({ from: query.get('resourceVersion'), response });
      return response.flushHeaders();
    }
    const index = Number(query.get('continue'));
    if (index === 0) server.lists++;
    const metadata = { resourceVersion: '10', continue: index + 1 < server.items.length ? String(index + 1) : '' };
    return response.end(JSON.stringify({ metadata, items: server.items.slice(index, index + 1) }));
  });
  const seen: string[] = [];
  const watch = new Watch({
    client,
    resource: APPLICATIONS,
    timings: { minBackoffMs: 1, ...timings },
    transform({ metadata }: KubeObject) {
      if (metadata.name === 'poison') throw new Error('poison');
      return `${metadata.name}@${metadata.resourceVersion}`;
    },
    onUpsert: (item) => seen.push(`+${item}`),
    onDelete: (item) => seen.push(`-${item}`),
    onFreshChange: (fresh) => seen.push(fresh ? 'fresh' : 'stale'),
  });
  watch.start();
  onTestFinished(() => watch.stop());
  await poll(() => seen).toContain('fresh');
  return { server, watch, seen, stream: server.watches[0]!.response };
}

const poll = <T>(read: () => T) => expect.poll(read, { interval: 5, timeout: 20_000 });

test('lists page by page, then follows events however their bytes are split', async () => {
  const { watch, seen, stream, server } = await watching([object('a', '1'), object('poison', '2'), object('b', '3')]);
  const bytes = Buffer.from(line('ADDED', object('é', '11')) + line('DELETED', object('a', '12')));
  for (const byte of bytes) await new Promise((resolve) => stream.write(Buffer.of(byte), resolve));
  await poll(() => seen).toEqual(['+a@1', '+b@3', 'fresh', '+é@11', '-a@1']);
  expect([...watch.items()]).toEqual(['b@3', 'é@11']);
  expect([watch.synced, watch.fresh, server.watches[0]?.from]).toEqual([true, true, '10']);
});

test('resumes from the last bookmark with no list when the server ends the watch on time', async () => {
  const { server, seen, stream } = await watching([], { renewSeconds: 0 });
  stream.end(line('BOOKMARK', { metadata: { resourceVersion: '42' } }));
  await poll(() => server.watches[1]?.from).toBe('42');
  expect([server.lists, seen]).toEqual([1, ['fresh']]);
});

const BREAKS: [string, (stream: ServerResponse) => unknown, Partial<WatchTimings>?][] = [
  ['a 410', (stream) => stream.write(line('ERROR', { code: 410, message: 'too old' }))],
  ['a cut connection', (stream) => stream.destroy()],
  ['an early end', (stream) => stream.end()],
  ['garbage', (stream) => stream.write('<html>\n')],
  ['silence', () => {}, { idleMs: 1000 }],
];

test.each(BREAKS)(
  'after %s it is stale until it has listed again and reported the difference',
  async (_name, breakIt, timings) => {
    const { server, seen, stream } = await watching(
      [object('same', '1'), object('gone', '2'), object('reborn', '3')],
      timings,
    );
    seen.length = 0;
    server.items = [object('same', '1'), object('reborn', '4', 'new-uid')];
    breakIt(stream);
    await poll(() => seen).toContain('fresh');
    expect(seen.slice(0, 5)).toEqual(['stale', '-reborn@3', '+reborn@4', '-gone@2', 'fresh']);
  },
);

test('is not fresh in a process that has just woken from a freeze', async () => {
  const { watch } = await watching([], { idleMs: 1000 });
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1010);
  expect(watch.fresh).toBe(false);
});
