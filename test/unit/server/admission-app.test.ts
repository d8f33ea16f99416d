import { Registry } from 'prom-client';
import { expect, test } from 'vitest';
import type { AdmissionResponse, Notice } from '../../../webhook/admission/review.js';
import { KubeError } from '../../../webhook/kube/client.js';
import { admissionApp, type AdmissionAppOptions } from '../../../webhook/server/admission-app.js';
import { createLogger } from '../../../webhook/server/logger.js';
import { MAX_BODY_BYTES, MAX_DEPTH } from '../../../webhook/server/parse-review.js';
import { listen } from '../kube/stand-in-server.js';

const PASS: AdmissionResponse = { allowed: true, outcome: 'passed' };

function review(request: object = {}): string {
  const kind = { group: 'argoproj.io', kind: 'Application' };
  return JSON.stringify({
    apiVersion: 'admission.k8s.io/v1',
    kind: 'AdmissionReview',
    request: { uid: 'u1', kind, operation: 'CREATE', userInfo: {}, object: {}, oldObject: null, ...request },
  });
}

const nested = (depth: number): unknown => JSON.parse(`${'{"a":'.repeat(depth)}1${'}'.repeat(depth)}`);

async function server(admit: AdmissionAppOptions['admit'] = () => PASS) {
  const [lines, notices, registry] = [[] as string[], [] as Notice[], new Registry()];
  const log = createLogger('debug', { write: (line) => lines.push(line) });
  const url = await listen(admissionApp({ admit, notify: (more) => notices.push(...more), log, registry }));
  async function post(body: string | undefined, { path = '/mutate', type = 'application/json', method = 'POST' } = {}) {
    const response = await fetch(url + path, { method, body, headers: { 'content-type': type } });
    return {
      status: response.status,
      body: (await response.json()) as { message?: string; response?: Record<string, unknown> },
    };
  }
  return { post, lines, notices, registry };
}

test.each([
  ['broken JSON', '{"spec": hunter2', {}, 400, 'not JSON'],
  ['null', 'null', {}, 400, 'not an AdmissionReview'],
  ['no request', '{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview"}', {}, 400, 'request'],
  ['an unknown operation', review({ operation: 'hunter2' }), {}, 400, 'request.operation'],
  ['an object that is text', review({ object: 'hunter2' }), {}, 400, 'request.object'],
  ['an update of nothing', review({ operation: 'UPDATE' }), {}, 400, 'request.oldObject'],
  ['deep nesting', review({ object: nested(MAX_DEPTH) }), {}, 400, 'levels deep'],
  ['megabytes of brackets', '['.repeat(MAX_BODY_BYTES), {}, 400, 'levels deep'],
  ['a huge body', ' '.repeat(MAX_BODY_BYTES + 1), {}, 413, '7 MiB'],
  ['another content type', review(), { type: 'text/plain' }, 415, 'application/json'],
  ['another path', review(), { path: '/' }, 404, '/mutate'],
  ['another method', undefined, { method: 'GET' }, 405, 'POST'],
])(
  '%s gets a clear refusal that quotes nothing, and the next review is answered',
  async (_name, body, options, status, message) => {
    const { post, lines } = await server();
    const answer = await post(body, options);
    expect(answer).toMatchObject({ status, body: { kind: 'Status', message: expect.stringContaining(message) } });
    expect(JSON.stringify([answer, lines])).not.toContain('hunter2');
    expect((await post(review())).body.response).toEqual({ uid: 'u1', allowed: true });
  },
);

test('admission gets the object as it came: odd keys, brackets in text, and the largest that the API server takes', async () => {
  const text = `{"__proto__":{"a/b~":1},"quote":"\\"${'['.repeat(3_000_000)}\\\\","deep":${JSON.stringify(nested(150))}}`;
  const object: unknown = JSON.parse(text);
  let received = '';
  const { post } = await server((request) => {
    received = JSON.stringify(request.object);
    return PASS;
  });
  await post(review({ operation: 'UPDATE', object, oldObject: object }), {
    path: '/behind/a/proxy/mutate?timeout=10s',
  });
  expect(received === text).toBe(true);
});

test('a patch and warnings go to the API server, and notices to the controller unless it is a dry run', async () => {
  const notice: Notice = {
    object: { kind: 'Application', namespace: 'argocd', name: 'a' },
    type: 'Normal',
    reason: 'Held',
    message: '',
  };
  const patch = [{ op: 'remove' as const, path: '/operation' }];
  const { post, notices, registry } = await server(() => ({
    allowed: true,
    outcome: 'held',
    patch,
    warnings: ['held'],
    notices: [notice],
  }));
  await post(review({ dryRun: true }));
  const { body } = await post(review());
  expect(body.response).toEqual({
    uid: 'u1',
    allowed: true,
    patchType: 'JSONPatch',
    patch: btoa(JSON.stringify(patch)),
    warnings: ['held'],
  });
  expect(notices).toEqual([notice]);
  expect(await registry.metrics()).toContain('wavegate_admission_requests_total{outcome="held"} 2');
  expect(await registry.metrics()).toContain('wavegate_admission_duration_seconds_count 2');
});

test("a throw in admission refuses the write, and the error's message is not logged", async () => {
  const { post, lines } = await server(() => JSON.parse('hunter2\n    at hunter2') as AdmissionResponse);
  const { body } = await post(review());
  expect(body.response).toMatchObject({
    uid: 'u1',
    allowed: false,
    status: { message: expect.stringContaining('nothing changed') },
  });
  expect(lines.join()).toContain('SyntaxError');
  expect(JSON.stringify([body, lines])).not.toContain('hunter2');
});

test("the API server's complaint about a write is not logged, with or without a text", () => {
  const lines: string[] = [];
  const log = createLogger('info', { write: (line) => lines.push(line) });
  const err = new KubeError(422, 'Invalid value: "hunter2"', 'Invalid', 'PATCH /apis/x');
  log.warn({ err }, 'release failed');
  log.warn({ err });
  log.warn(err);
  expect(lines.filter((line) => line.includes('"status":422'))).toHaveLength(3);
  expect(lines.join()).not.toContain('hunter2');
});
