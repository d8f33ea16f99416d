import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { z } from 'zod';
import type { Measurement } from '../rollout/snapshot.js';

const TIMEOUT_MS = 15_000;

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
    data: z.union([
      z.object({
        resultType: z.literal('vector'),
        result: z.array(z.object({ value: sample }).transform(({ value }) => value)),
      }),
      z.object({ resultType: z.literal('scalar'), result: sample.transform((value) => [value]) }),
    ]),
  }),
]);

const secretIn = async (file: string) => (await readFile(file, 'utf8')).trim();

export class Prometheus {
  constructor(private readonly options: PrometheusOptions | undefined) {}

  /** The values of an instant query. Every failure is a result, and none throws. */
  async query(query: string): Promise<Omit<Measurement, 'startedAt'>> {
    if (!this.options) return { error: 'Wavegate was started without --prometheus-url' };
    let status: number | undefined;
    try {
      const response = await this.#post(this.options, query);
      status = response.statusCode;
      const parsed = answer.safeParse(JSON.parse(await text(response))).data;
      if (!parsed) return { error: 'the query must give an instant vector or a scalar' };
      if (parsed.status === 'error') return { error: `Prometheus says: ${parsed.error.slice(0, 256)}` };
      const [warning] = parsed.warnings ?? [];
      return warning ? { error: `Prometheus warns: ${warning.slice(0, 256)}` } : { values: parsed.data.result };
    } catch (error) {
      const { code = 'no answer' } = error as NodeJS.ErrnoException;
      return {
        error: status
          ? `Prometheus answered with status ${status} and no result`
          : `Prometheus could not be asked (${code})`,
      };
    }
  }

  async #post({ url, tokenFile, basicAuthFile, caFile }: PrometheusOptions, query: string): Promise<IncomingMessage> {
    const target = new URL('api/v1/query', url.replace(/\/?$/, '/'));
    const request = (target.protocol === 'https:' ? https : http).request(target, {
      method: 'POST',
      signal: AbortSignal.timeout(TIMEOUT_MS),
      ca: caFile && (await readFile(caFile)),
      ...(basicAuthFile && { auth: await secretIn(basicAuthFile) }),
      headers: {
        'content-type': 'application/x-www-form-urlencoded',
        ...(tokenFile && { authorization: `Bearer ${await secretIn(tokenFile)}` }),
      },
    });
    request.end(new URLSearchParams({ query }).toString());
    const [response] = (await once(request, 'response')) as [IncomingMessage];
    return response;
  }
}
