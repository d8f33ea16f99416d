import express, { type ErrorRequestHandler, type Express, type Response } from 'express';
import type { Logger } from 'pino';
import { Counter, Histogram, type Registry } from 'prom-client';
import { WEBHOOK_PATH } from '../../api/install.js';
import type { AdmissionRequest, AdmissionResponse, Notice } from '../admission/review.js';
import { BadRequest, MAX_BODY_BYTES, parseReview, REVIEW } from './parse-review.js';

const LATENCY_BUCKETS_MS = [0.5, 1, 2, 3, 4, 5, 6, 8, 10, 15, 25, 50, 100, 250, 1000, 5000];
const OUTCOMES = ['passed', 'held', 'released', 'withdrawn', 'refused', 'error', 'malformed'];

export interface AdmissionAppOptions {
  readonly admit: (request: AdmissionRequest) => AdmissionResponse | Promise<AdmissionResponse>;
  readonly notify: (notices: readonly Notice[]) => void;
  readonly log: Logger;
  readonly registry: Registry;
}

/** Answers AdmissionReviews. */
export function admissionApp({ admit, notify, log, registry }: AdmissionAppOptions): Express {
  const latency = new Histogram({
    name: 'wavegate_admission_duration_seconds',
    help: "Time from a review's headers to its answer.",
    buckets: LATENCY_BUCKETS_MS.map((milliseconds) => milliseconds / 1000),
    registers: [registry],
  });
  const outcomes = new Counter({
    name: 'wavegate_admission_requests_total',
    help: 'Reviews answered, by outcome.',
    labelNames: ['outcome'],
    registers: [registry],
  });
  // A series that starts at 1 hides its first event from rate().
  for (const outcome of OUTCOMES) outcomes.inc({ outcome }, 0);

  async function answer(request: AdmissionRequest, response: Response): Promise<void> {
    const { uid, operation, dryRun, name, namespace } = request;
    const fields = {
      uid,
      operation,
      dryRun,
      kind: request.kind.kind,
      namespace,
      name,
      user: request.userInfo.username,
    };
    let verdict: AdmissionResponse;
    try {
      verdict = await admit(request);
    } catch (err) {
      outcomes.inc({ outcome: 'error' });
      log.error({ ...fields, err }, 'admission failed');
      const message = `Wavegate failed on this write and refused it, so nothing changed. Its log has the cause, under uid ${uid}.`;
      send(response, 200, { ...REVIEW, response: { uid, allowed: false, status: { code: 500, message } } });
      return;
    }
    const { outcome, notices } = verdict;
    send(response, 200, { ...REVIEW, response: toWire(uid, verdict) });
    outcomes.inc({ outcome });
    // An ApplicationSet re-sends every held member on each pass, so only refusals are worth a line by default.
    log[verdict.allowed ? 'debug' : 'info']({ ...fields, outcome }, 'answered a review');
    try {
      if (notices?.length && !dryRun) notify(notices);
    } catch (err) {
      log.error({ ...fields, err }, 'could not record an Event');
    }
  }

  const refuse: ErrorRequestHandler = (error: { status?: number }, _request, response, _next) => {
    const code = error.status ?? 500;
    const tooLarge = `the review is larger than ${MAX_BODY_BYTES / 1024 / 1024} MiB`;
    const message =
      error instanceof BadRequest ? error.message : code === 413 ? tooLarge : 'the body could not be read';
    outcomes.inc({ outcome: code < 500 ? 'malformed' : 'error' });
    log.warn({ code, ...(code >= 500 && { err: error }) }, message);
    // The API server passes the message of a Status on to the writer.
    send(response, code, { apiVersion: 'v1', kind: 'Status', status: 'Failure', code, message });
  };

  // A base URL may have a path, which a proxy in front may or may not strip.
  const path = new RegExp(`${WEBHOOK_PATH}$`);
  return express()
    .disable('x-powered-by')
    .post(
      path,
      (_request, response, next) => {
        const observe = latency.startTimer();
        // `finish` comes only after every other request that was read in the same turn has been answered too.
        response.once('prefinish', () => observe());
        next();
      },
      express.raw({ type: 'application/json', limit: MAX_BODY_BYTES, inflate: false }),
      (request, response) => {
        if (!Buffer.isBuffer(request.body)) throw new BadRequest(415, 'send an AdmissionReview as application/json');
        return answer(parseReview(request.body), response);
      },
    )
    .use((request, response) => {
      if (!path.test(request.path)) throw new BadRequest(404, `reviews go to ${WEBHOOK_PATH}`);
      response.setHeader('allow', 'POST');
      throw new BadRequest(405, 'send reviews with POST');
    })
    .use(refuse);
}

function toWire(uid: string, { allowed, message, patch, warnings }: AdmissionResponse) {
  if (!allowed) return { uid, allowed, warnings, status: { code: 403, message } };
  const patched = patch?.length
    ? { patchType: 'JSONPatch', patch: Buffer.from(JSON.stringify(patch)).toString('base64') }
    : {};
  return { uid, allowed, warnings, ...patched };
}

function send(response: Response, code: number, body: object): void {
  response.status(code).setHeader('content-type', 'application/json').end(JSON.stringify(body));
}
