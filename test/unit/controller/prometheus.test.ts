import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { findProgram } from '../../../lab/programs.js';
import { Prometheus } from '../../../webhook/controller/prometheus.js';
import { startPrometheus } from '../../support/prometheus-server.js';
import { listen } from '../kube/stand-in-server.js';

async function scratch(): Promise<string> {
  const dir = await mkdtemp(join(tmpdir(), 'wavegate-'));
  onTestFinished(() => rm(dir, { recursive: true, force: true }));
  return dir;
}

const failure = (text: string) => ({ error: expect.stringContaining(text) });

test("reads a real Prometheus's answers, and needs its CA and password", { timeout: 300_000 }, async () => {
  const { options } = await startPrometheus(await findProgram('prometheus'));
  const answers = {
    '0.25': { values: [0.25] },
    'vector(1) or label_replace(vector(2), "pod", "a&b+c", "", "")': { values: [1, 2] },
    'vector(1) / 0': { values: [Infinity] },
    'vector(-1) / 0': { values: [-Infinity] },
    'vector(0) / 0': { values: [NaN] },
    no_such_metric: { values: [] },
    'sum(': failure('parse error'),
    'vector(1)[1m:10s]': failure('instant vector or a scalar'),
    '"text"': failure('instant vector or a scalar'),
  };
  for (const [query, expected] of Object.entries(answers))
    expect([query, await new Prometheus(options).query(query)]).toEqual([query, expected]);

  const askWith = (changes: object) => new Prometheus({ ...options, ...changes }).query('1');
  expect(await askWith({ basicAuthFile: undefined })).toEqual(failure('status 401'));
  expect(await askWith({ caFile: undefined })).toEqual(failure('UNABLE_TO_VERIFY'));
  expect(await askWith({ basicAuthFile: join(await scratch(), 'absent') })).toEqual(
    failure('absent could not be read'),
  );
});

describe('behind a stand-in proxy', () => {
  test('sends the token that the file holds now, to the path and parameters of the URL', async () => {
    const tokenFile = join(await scratch(), 'token');
    const seen: unknown[] = [];
    const url = await listen((request, response) => {
      seen.push([request.url, request.headers.authorization]);
      response.writeHead(403).end('{"message":"forbidden"}');
    });
    const prometheus = new Prometheus({ url: `${url}/prometheus?namespace=shop`, tokenFile });
    for (const token of ['first', 'second']) {
      await writeFile(tokenFile, `${token}\r\n`);
      expect(await prometheus.query('1')).toEqual(failure('status 403'));
    }
    const path = '/prometheus/api/v1/query?namespace=shop';
    expect(seen).toEqual([
      [path, 'Bearer first'],
      [path, 'Bearer second'],
    ]);
  });

  test('an answer from part of the data is an error', async () => {
    const partial = {
      status: 'success',
      warnings: ['a store is down'],
      data: { resultType: 'scalar', result: [0, '0'] },
    };
    const url = await listen((_, response) => response.end(JSON.stringify(partial)));
    expect(await new Prometheus({ url }).query('1')).toEqual(failure('a store is down'));
  });

  test('an answer that stops halfway is an error', async () => {
    const url = await listen((_, response) => response.write('{"status":'));
    expect(await new Prometheus({ url }, 200).query('1')).toEqual(failure('in time'));
  });

  test('an answer too large to hold is an error', async () => {
    const url = await listen((_, response) => response.end(Buffer.alloc(5 * 1024 * 1024, ' ')));
    expect(await new Prometheus({ url }).query('1')).toEqual(failure('too many series'));
  });
});
