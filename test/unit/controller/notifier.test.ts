import { json } from 'node:stream/consumers';
import { pino } from 'pino';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Notifier } from '../../../webhook/controller/notifier.js';
import { listen } from '../kube/stand-in-server.js';

const STARTED = { event: 'started', namespace: 'argocd', rollout: 'web', message: 'A change is rolling out' };

function notifierFor(url: string) {
  const logged: string[] = [];
  const log = pino({}, { write: (line) => void logged.push(line) });
  const notifier = new Notifier(() => Promise.resolve(url), log, { retryPausesMs: [1, 1, 1], timeoutMs: 500 });
  onTestFinished(() => notifier.close());
  return { notifier, logged };
}

/** A stand-in for Slack, which answers with these statuses in turn and then repeats the last. 0 is no answer at all. */
async function receiving(...statuses: number[]) {
  const bodies: Record<string, unknown>[] = [];
  const url = await listen((request, response) => {
    void json(request).then((body) => {
      const status = statuses[bodies.push(body as Record<string, unknown>) - 1] ?? statuses.at(-1);
      if (status) response.writeHead(status, { location: '/elsewhere' }).end();
    });
  });
  return { bodies, ...notifierFor(`${url}/secret-path`) };
}

const soon = (check: () => void) => vi.waitFor(check, { timeout: 20_000 });

test.for([
  { status: 503, attempts: 4, cause: 'status 503' },
  { status: 429, attempts: 4, cause: 'status 429' },
  { status: 0, attempts: 4, cause: 'no answer in time' },
  { status: 404, attempts: 1, cause: 'status 404' },
  { status: 307, attempts: 1, cause: 'status 307' },
])('gives up after $attempts attempts on $cause, and logs why but not where', async ({ status, attempts, cause }) => {
  const { notifier, bodies, logged } = await receiving(status);
  notifier.send(STARTED);
  await soon(() => expect(logged.join()).toContain(cause));
  expect(bodies).toHaveLength(attempts);
  expect(logged.join()).not.toContain('secret-path');
});

test('a URL that cannot be used is not logged', async () => {
  const { notifier, logged } = notifierFor('secret-path');
  notifier.send(STARTED);
  await soon(() => expect(logged.join()).toContain('could not send'));
  expect(logged.join()).not.toContain('secret-path');
});

test("a rollout's notifications keep their order through retries", async () => {
  const { notifier, bodies } = await receiving(500, 200);
  notifier.send(STARTED);
  notifier.send({ ...STARTED, event: 'finished' });
  await soon(() => expect(bodies.map(({ event }) => event)).toEqual(['started', 'started', 'finished']));
});

test('names stay text in Slack, and exact in the other fields', async () => {
  const { notifier, bodies } = await receiving(200);
  const message = '<!channel> & <https://example.com|"*click*"> asked for it';
  notifier.send({ ...STARTED, message });
  const text = 'Rollout argocd/web started: &lt;!channel&gt; &amp; &lt;https://example.com|"*click*"&gt; asked for it';
  await soon(() => expect(bodies).toEqual([{ ...STARTED, message, text, mrkdwn: false }]));
});
