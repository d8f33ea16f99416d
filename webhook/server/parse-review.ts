import { z } from 'zod';
import type { AdmissionRequest } from '../admission/review.js';
import { parseJson } from '../kube/transport.js';

/** The API server takes requests of up to 3 MiB, and a review holds the old object and the new. */
export const MAX_BODY_BYTES = 7 * 1024 * 1024;
/** Real Helm values nest a few dozen levels. Admission recurses, and this keeps it far from the end of the stack. */
export const MAX_DEPTH = 200;

export const REVIEW = { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview' } as const;

/** A request that is answered with a 4xx. The message never quotes the body. */
export class BadRequest extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

const object = z.object({}).nullish();

const reviewSchema = z.object({
  apiVersion: z.literal(REVIEW.apiVersion),
  kind: z.literal(REVIEW.kind),
  request: z
    .object({
      uid: z.string().min(1),
      kind: z.object({ group: z.string(), kind: z.string() }),
      operation: z.enum(['CREATE', 'UPDATE', 'DELETE', 'CONNECT']),
      userInfo: z.object({ username: z.string().optional() }),
      object,
      oldObject: object,
      options: z.object({ fieldManager: z.string().optional() }).nullish(),
      dryRun: z.boolean().optional(),
    })
    .refine((request) => request.object || !['CREATE', 'UPDATE'].includes(request.operation), {
      path: ['object'],
      error: 'missing',
    })
    .refine((request) => request.oldObject || request.operation !== 'UPDATE', {
      path: ['oldObject'],
      error: 'missing',
    }),
});

export function parseReview(body: Buffer): AdmissionRequest {
  if (nestsTooDeep(body)) throw new BadRequest(400, `the object nests more than ${MAX_DEPTH} levels deep: flatten it`);
  const review = parseJson(body.toString());
  if (review === undefined) throw new BadRequest(400, 'the body is not JSON');
  const issue = reviewSchema.safeParse(review).error?.issues[0];
  if (issue)
    throw new BadRequest(
      400,
      `the body is not an AdmissionReview: ${issue.path.join('.') || 'top level'}: ${issue.message}`,
    );
  // The schema's output is a copy without unknown keys; admission needs the objects as they came.
  return (review as { request: AdmissionRequest }).request;
}

const [QUOTE, BACKSLASH, OPEN_OBJECT, CLOSE_OBJECT, OPEN_ARRAY, CLOSE_ARRAY] = Buffer.from('"\\{}[]');

/** Looks at the bytes, so that megabytes of brackets are refused before anything is built from them. */
function nestsTooDeep(body: Buffer): boolean {
  let depth = 0;
  let inString = false;
  for (let index = 0; index < body.length; index++) {
    const byte = body[index];
    if (byte === QUOTE) inString = !inString;
    else if (inString) index += byte === BACKSLASH ? 1 : 0;
    else if (byte === CLOSE_OBJECT || byte === CLOSE_ARRAY) depth--;
    else if ((byte === OPEN_OBJECT || byte === OPEN_ARRAY) && ++depth > MAX_DEPTH) return true;
  }
  return false;
}
