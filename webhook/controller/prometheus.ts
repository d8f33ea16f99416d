import { readFile } from 'node:fs/promises';
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { z } from 'zod';
import { parseJson } from '../kube/transport.js';
import type { Measurement } from '../rollout/snapshot.js';

const TIMEOUT_MS = 15_000;
/** Whoever may edit a WaveRollout can ask for every series there is, and the same process serves the webhook. */
const MAX_ANSWER_BYTES = 4 * 1024 * 1024;
const MAX_QUOTED = 256;

/** Only the operator says where Prometheus is, so a WaveRollout cannot send its credentials elsewhere. */
export interface PrometheusOptions {
  readonly url: string;
  readonly tokenFile?: string;
  readonly basicAuthFile?: string;
  readonly caFile?: string;
}

const sample = z.tuple([z.number(), z.string()]).transform(([, value]) => Number(value.replace('Inf', 'Infinity')));
const answer = z.union([
  z.object({ status: z.literal('error'), error: z.string() }),
  z.object({
    status: z.literal('success'),
    // A warning means that some of the data could not be read.
    warnings: z.array(z.string()).optional(),
    data: z
      .union([
        z.object({
          resultType: z.literal('vector'),
          result: z.array(z.object({ value: sample }).transform(({ value }) => value)),
        }),
        z.object({ resultType: z.literal('scalar'), result: sample.transform((value) => [value]) }),
      ])
      .optional()
      .catch(undefined),
  }),
]);

type Result = Omit<Measurement, 'startedAt'>;

const secretIn = async (file: string) => (await readFile(file, 'utf8')).trim();

async function resultOf(response: IncomingMessage): Promise<Result> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of response as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > MAX_ANSWER_BYTES) return { error: 'the query returns too many series; aggregate them' };
    chunks.push(chunk);
  }
  const parsed = answer.safeParse(parseJson(Buffer.concat(chunks).toString())).data;
  if (!parsed) return { error: `Prometheus answered with status ${response.statusCode} and no result` };
  if (parsed.status === 'error') return { error: `Prometheus says: ${parsed.error.slice(0, MAX_QUOTED)}` };
  if (!parsed.data) return { error: 'the query must give an instant vector or a scalar' };
  const [warning] = parsed.warnings ?? [];
  return warning ? { error: `Prometheus warns: ${warning.slice(0, MAX_QUOTED)}` } : { values: parsed.data.result };
}

export class Prometheus {
  constructor(
    private readonly options: PrometheusOptions | undefined,
    private readonly timeoutMs = TIMEOUT_MS,
  ) {}

  /** The values of an instant query. Every failure is a result, and none throws. */
  async query(query: string): Promise<Result> {
    if (!this.options) return { error: 'Wavegate was started without --prometheus-url' };
    const signal = AbortSignal.timeout(this.timeoutMs);
    try {
      return await resultOf(await this.#post(this.options, query, signal));
    } catch (error) {
      if (signal.aborted) return { error: 'Prometheus did not answer in time' };
      // The status is read by more people than may know Prometheus's address, so only the code is told.
      const { code = 'no answer', path } = error as NodeJS.ErrnoException;
      return { error: path ? `${path} could not be read (${code})` : `Prometheus could not be asked (${code})` };
    }
  }

  async #post(options: PrometheusOptions, query: string, signal: AbortSignal): Promise<IncomingMessage> {
    const { url, tokenFile, basicAuthFile, caFile } = options;
    const target = new URL(url);
    target.pathname = target.pathname.replace(/\/?$/, '/api/v1/query');
    const settings = {
      method: 'POST',
      signal,
      ca: caFile && (await readFile(caFile)),
      ...(basicAuthFile && { auth: await secretIn(basicAuthFile) }),
      headers: {
        'content-type': 'application/x-www-form-urlencoded',
        ...(tokenFile && { authorization: `Bearer ${await secretIn(tokenFile)}` }),
      },
    };
    const { request } = target.protocol === 'https:' ? https : http;
    // The error listener outlives the response: a request that fails in mid-body with none would end the process.
    return new Promise((resolve, reject) => {
      request(target, settings, resolve).on('error', reject).end(new URLSearchParams({ query }).toString());
    });
  }
}
