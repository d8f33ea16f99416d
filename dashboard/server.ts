import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import express, { Router, type ErrorRequestHandler, type Response } from 'express';
import { z } from 'zod';
import { command } from '../api/commands.js';
import { describeFailure } from '../operator/failures.js';
import type { Ref } from '../operator/rollouts.js';
import { steer } from '../operator/steer.js';
import type { KubeClient } from '../webhook/kube/client.js';
import { accessTo } from './access.js';
import { Board } from './board.js';
import { Denied, ownPageOnly, requireToken, securityHeaders } from './guard.js';
import { memberDetail, review } from './held.js';
import { IMPORT_MAP, page } from './page.js';
import type { Outcome, Settings, Update } from './protocol.js';

const LOOPBACK = '127.0.0.1';
const STEER_TIMEOUT_MS = 60_000;
/** A page that has stopped reading is cut off, and starts afresh when it wakes. */
const MAX_UNREAD_BYTES = 64 * 1024 * 1024;

export interface DashboardOptions extends Settings {
  readonly client: KubeClient;
  readonly port: number;
}

async function send(client: KubeClient, ref: Ref, body: unknown): Promise<Outcome> {
  const { data, error } = command.safeParse(body);
  if (!data) throw new Denied(400, `not a command: ${z.prettifyError(error)}`);
  const { message } = await steer(client, ref, data, AbortSignal.timeout(STEER_TIMEOUT_MS));
  return { message };
}

function stream(board: Board, settings: Settings, response: Response): void {
  const write = (update: Update) => {
    if (response.writableLength > MAX_UNREAD_BYTES) response.destroy();
    else response.write(`${JSON.stringify(update)}\n`);
  };
  response.type('application/x-ndjson');
  write({ ...board.everything(), settings });
  response.once('close', board.subscribe(write));
}

function api(client: KubeClient, board: Board, settings: Settings): Router {
  const rollout = '/rollouts/:namespace/:name';
  return Router()
    .get('/updates', (_request, response) => stream(board, settings, response))
    .get(`${rollout}/access`, async ({ params }, response) => void response.json(await accessTo(client, params)))
    .get(`${rollout}/members/:member`, async ({ params: { member, ...ref } }, response) => {
      response.json(await memberDetail(client, ref, member));
    })
    .get(`${rollout}/waves/:wave`, async ({ params: { wave, ...ref } }, response) => {
      response.json(await review(client, ref, wave));
    })
    .post(`${rollout}/commands`, express.json(), async ({ params, body }, response) => {
      response.json(await send(client, params, body));
    });
}

/** A 401 of the API server's must not pass for the dashboard's own, so only express's and ours keep their status. */
const answerFailure: ErrorRequestHandler = (error: Error & { status?: number }, _request, response, _next) => {
  const status = error instanceof Denied || 'expose' in error ? error.status : undefined;
  response.status(status ?? 422).json({ message: describeFailure(error) } satisfies Outcome);
};

/** Serves until the process ends, and returns the link to the page. */
export async function serveDashboard({ client, port, ...settings }: DashboardOptions): Promise<string> {
  const token = randomBytes(32).toString('base64url');
  const board = new Board(client, settings.namespace);
  try {
    await board.start();
    const server = express()
      .disable('x-powered-by')
      .use(securityHeaders(IMPORT_MAP), ownPageOnly)
      .use('/api', requireToken(token), api(client, board, settings))
      .use(page(), answerFailure)
      .listen(port, LOOPBACK);
    await once(server, 'listening');
    // A browser sends a fragment to no server, and puts it in no Referer.
    return `http://${LOOPBACK}:${(server.address() as AddressInfo).port}/#token=${token}`;
  } catch (error) {
    await board.stop();
    throw error;
  }
}
