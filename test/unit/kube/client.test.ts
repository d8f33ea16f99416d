import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import type { TLSSocket } from 'node:tls';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { stringify } from 'yaml';
import { KubeClient } from '../../../webhook/kube/client.js';
import { loadContext } from '../../../webhook/kube/kubeconfig.js';
import { APPLICATIONS } from '../../../webhook/kube/resources.js';
import { issueCa, issueCertificate } from '../../../webhook/tls/certificates.js';
import { standIn } from './stand-in-server.js';

const ref = { namespace: 'argocd', name: 'web' };

function folder(): string {
  const dir = mkdtempSync(join(tmpdir(), 'wavegate-'));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  return dir;
}

describe('the client', () => {
  test('repeats a write after a 429, on the same connection', async () => {
    const ports: (number | undefined)[] = [];
    const client = await standIn((_query, response, request) => {
      response
        .writeHead(ports.push(request.socket.remotePort) < 3 ? 429 : 200, { 'retry-after': '0.01' })
        .end('{"done":true}');
    });
    expect(await client.patch(APPLICATIONS, ref, {})).toEqual({ done: true });
    expect(ports).toEqual([ports[0], ports[0], ports[0]]);
  });

  test("does not repeat a write after a 5xx, and gives the server's message", async () => {
    let calls = 0;
    const client = await standIn((_query, response) =>
      response.writeHead(504, { 'retry-after': '1' }).end(`{"message":"try ${++calls}"}`),
    );
    await expect(client.patch(APPLICATIONS, ref, {})).rejects.toMatchObject({ status: 504, message: 'try 1' });
  });

  test.each([
    ['before the headers', false],
    ['in the body', true],
  ])('gives up on a server that falls silent %s, or when aborted', async (_when, begin) => {
    const client = await standIn((_query, response) => begin && response.write('{'));
    await expect(client.get(APPLICATIONS, ref, { timeoutMs: 50 })).rejects.toMatchObject({
      status: 0,
      reason: 'ETIMEDOUT',
    });
    await expect(client.get(APPLICATIONS, ref, { signal: AbortSignal.timeout(50) })).rejects.toMatchObject({
      name: 'TimeoutError',
    });
  });

  test.each(['', '..', 'a/b'])('refuses the name %j, which would address something else', async (name) => {
    const client = await standIn((_query, response) => response.end('{}'));
    await expect(client.delete(APPLICATIONS, { ...ref, name })).rejects.toThrow('not a valid Kubernetes name');
  });

  test('picks up a rotated token', async () => {
    const tokenFile = join(folder(), 'token');
    const user = { name: 'test', authProvider: { config: { tokenFile } } };
    const client = await standIn(
      (_query, response, request) => response.end(JSON.stringify(request.headers.authorization)),
      user,
    );
    writeFileSync(tokenFile, 'first\n');
    expect(await client.get(APPLICATIONS, ref)).toBe('Bearer first');
    writeFileSync(tokenFile, 'second\n');
    vi.setSystemTime(Date.now() + 61_000);
    onTestFinished(() => void vi.useRealTimers());
    expect(await client.get(APPLICATIONS, ref)).toBe('Bearer second');
  });

  test.each(['', '\r\n'])('sends nothing when its token file holds only %j', async (content) => {
    const tokenFile = join(folder(), 'token');
    writeFileSync(tokenFile, content);
    const client = await standIn((_query, response) => response.end('{}'), {
      name: 'test',
      authProvider: { config: { tokenFile } },
    });
    await expect(client.get(APPLICATIONS, ref)).rejects.toThrow(`the token file ${tokenFile} is empty`);
  });

  test('presents its client certificate through a proxy', async () => {
    const ca = await issueCa(Date.now(), 3_600_000);
    const pair = await issueCertificate(ca, ['127.0.0.1'], Date.now(), 3_600_000);
    const server = https.createServer({ ...pair, requestCert: true, rejectUnauthorized: false }, (request, response) =>
      response.end(JSON.stringify((request.socket as TLSSocket).getPeerCertificate().subject)),
    );
    const proxy = http.createServer().on('connect', (_request, socket) => {
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      server.emit('connection', socket);
    });
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    const proxyUrl = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
    const client = new KubeClient({
      cluster: {
        name: 'stand-in',
        server: proxyUrl.replace('http', 'https'),
        proxyUrl,
        caData: btoa(ca.cert),
        skipTLSVerify: false,
      },
      user: { name: 'test', certData: btoa(pair.cert), keyData: btoa(pair.key) },
    });
    onTestFinished(() => {
      client.close();
      proxy.close();
    });
    expect(await client.get(APPLICATIONS, ref)).toEqual({ CN: 'wavegate' });
  });

  test('takes a token from an exec plugin', async () => {
    const exec = { command: process.execPath, args: ['-p', 'JSON.stringify({ status: { token: "plugin" } })'] };
    const client = await standIn(
      (_query, response, request) => response.end(JSON.stringify(request.headers.authorization)),
      { name: 'test', exec },
    );
    expect(await client.get(APPLICATIONS, ref)).toBe('Bearer plugin');
  });
});

describe('a kubeconfig', () => {
  const config = (name: string) =>
    stringify({
      'current-context': name,
      contexts: [{ name, context: { cluster: name, user: 'shared', namespace: name } }],
      clusters: [{ name, cluster: { server: `https://${name}.invalid`, 'certificate-authority': 'ca.crt' } }],
      users: [{ name: 'shared', user: { token: name } }],
    });

  test('is merged as kubectl does: the first file wins, a missing one is skipped, paths are relative to their file', () => {
    const dir = folder();
    mkdirSync(join(dir, 'more'));
    writeFileSync(join(dir, 'one'), `\uFEFF${config('one').replaceAll('\n', '\r\n')}`);
    writeFileSync(join(dir, 'empty'), '');
    writeFileSync(join(dir, 'more/two'), config('two'));
    const env = { KUBECONFIG: ['missing', 'empty', 'one', 'more/two'].map((file) => join(dir, file)).join(delimiter) };
    expect(loadContext({}, env)).toMatchObject({ namespace: 'one', cluster: { server: 'https://one.invalid' } });
    expect(loadContext({ context: 'two' }, env)).toMatchObject({
      user: { token: 'one' },
      cluster: { caFile: join(dir, 'more/ca.crt') },
    });
    expect(() => loadContext({ context: 'three' }, env)).toThrow('no context named "three"');
  });

  test('that is missing or broken is reported without its content', () => {
    const kubeconfig = join(folder(), 'config');
    expect(() => loadContext({}, { KUBECONFIG: kubeconfig })).toThrow(`no kubeconfig at ${kubeconfig}`);
    writeFileSync(kubeconfig, 'token: [hunter2');
    expect(() => loadContext({ kubeconfig }, {})).toThrow(/^cannot read kubeconfig (?![^]*hunter2)/);
  });
});
