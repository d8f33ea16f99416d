import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import { NAME } from '../../api/names.js';
import { Credentials } from './credentials.js';
import { KubeError } from './kube-error.js';
import type { KubeContext } from './kubeconfig.js';

const DEFAULT_TIMEOUT_MS = 30_000;
/** As many as client-go makes. */
const MAX_RETRIES = 10;

export interface CallOptions {
  readonly signal?: AbortSignal;
  /** How long the server may stay silent. @default 30000 */
  readonly timeoutMs?: number;
}

export interface Call extends CallOptions {
  readonly method: string;
  readonly path: string;
  readonly query?: Record<string, string | number | boolean | undefined>;
  readonly body?: unknown;
  readonly contentType?: string;
}

/** HTTP to the API server: timeouts, Retry-After, and a KubeError for every failure but an abort. */
export class Transport {
  readonly #server: string;
  readonly #credentials: Credentials;

  constructor(context: KubeContext) {
    this.#server = context.cluster.server;
    this.#credentials = new Credentials(context);
  }

  async json<T>(call: Call): Promise<T> {
    const text = await this.#text(call, await this.open(call));
    const parsed = parseJson(text);
    if (parsed === undefined)
      throw new KubeError(0, `${this.#server} did not answer in JSON`, 'NotJson', describe(call));
    return parsed as T;
  }

  /** Resolves once the headers of a successful answer have come. */
  async open(call: Call): Promise<http.IncomingMessage> {
    for (let retries = 0; ; retries++) {
      const response = await this.#send(call);
      const status = response.statusCode ?? 0;
      if (status >= 200 && status < 300) return response;
      const answer = parseJson(await this.#text(call, response)) as { message?: string; reason?: string } | undefined;
      const retryAfter = response.headers['retry-after'];
      // After a 5xx a write may have happened, so only its caller can decide to repeat it.
      const repeatable = status === 429 || (status >= 500 && retryAfter !== undefined && call.method === 'GET');
      if (!repeatable || retries === MAX_RETRIES) {
        throw new KubeError(
          status,
          answer?.message ?? `${describe(call)}: ${status} ${response.statusMessage}`,
          answer?.reason,
          describe(call),
        );
      }
      await sleep((Number(retryAfter) || 1) * 1000, undefined, { signal: call.signal });
    }
  }

  /** The body of an answer, as it comes. */
  async *chunks(call: Call, response: http.IncomingMessage): AsyncGenerator<string> {
    try {
      yield* response.setEncoding('utf8');
    } catch (error) {
      throw this.#unreachable(call, error);
    }
  }

  close(): void {
    this.#credentials.close();
  }

  async #text(call: Call, response: http.IncomingMessage): Promise<string> {
    let text = '';
    for await (const chunk of this.chunks(call, response)) text += chunk;
    return text;
  }

  async #send(call: Call): Promise<http.IncomingMessage> {
    const url = new URL(this.#server + call.path);
    for (const [key, value] of Object.entries(call.query ?? {}))
      if (value !== undefined) url.searchParams.set(key, String(value));
    const options = await this.#credentials.requestOptions();
    call.signal?.throwIfAborted();
    const body = call.body === undefined ? undefined : JSON.stringify(call.body);
    const headers = {
      ...options.headers,
      accept: 'application/json',
      'user-agent': NAME,
      ...(body !== undefined && {
        'content-type': call.contentType ?? 'application/json',
        'content-length': Buffer.byteLength(body),
      }),
    };
    const timeout = call.timeoutMs ?? DEFAULT_TIMEOUT_MS;
    const request = (url.protocol === 'http:' ? http : https).request(url, {
      ...options,
      method: call.method,
      headers,
      timeout,
    });

    let response: http.IncomingMessage | undefined;
    const fail = (error: Error) => (response ?? request).destroy(error);
    const abort = () => fail(new Error('aborted'));
    call.signal?.addEventListener('abort', abort);
    request.once('close', () => call.signal?.removeEventListener('abort', abort));
    request.once('timeout', () => {
      fail(Object.assign(new Error(`no answer for ${timeout / 1000} s`), { code: 'ETIMEDOUT' }));
      this.#credentials.dropIdleConnections();
    });
    // An error after the headers also reaches whoever reads the body.
    request.on('error', () => {});
    try {
      [response] = (await once(request.end(body), 'response')) as [http.IncomingMessage];
      return response.on('error', () => {});
    } catch (error) {
      // The server may close a kept-alive connection just as it is reused.
      const stale = request.reusedSocket && (error as NodeJS.ErrnoException).code === 'ECONNRESET';
      if (stale && call.method === 'GET') return this.#send(call);
      throw this.#unreachable(call, error);
    }
  }

  #unreachable(call: Call, error: unknown): unknown {
    if (call.signal?.aborted) return call.signal.reason;
    const { message, code } = error as NodeJS.ErrnoException;
    return new KubeError(0, `cannot reach the API server at ${this.#server}: ${message || code}`, code, describe(call));
  }
}

const describe = (call: Call) => `${call.method} ${call.path}`;

/** A parser's own message would quote the text, and with it spec values. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
