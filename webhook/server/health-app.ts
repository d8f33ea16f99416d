import express, { type Express } from 'express';
import { pipeline } from 'node:stream/promises';
import type { Registry } from 'prom-client';

/** @param problem Says why the API server cannot call this replica, if it cannot. */
export function healthApp(
  registry: Registry,
  moreMetrics: () => AsyncIterable<string>,
  problem: () => string | undefined,
): Express {
  return (
    express()
      .disable('x-powered-by')
      .disable('etag')
      // Outside production, express puts stack traces in its error pages.
      .set('env', 'production')
      .get('/healthz', (_request, response) => {
        response.type('text').send('ok\n');
      })
      .get('/readyz', (_request, response) => {
        const reason = problem();
        response
          .status(reason ? 503 : 200)
          .type('text')
          .send(`${reason ?? 'ok'}\n`);
      })
      .get('/metrics', async (_request, response) => {
        const text = await registry.metrics();
        response.setHeader('content-type', registry.contentType).write(text);
        // A scraper that hangs up is no fault of this process.
        await pipeline(moreMetrics(), response).catch(() => {});
      })
  );
}
