import { createHash, timingSafeEqual } from 'node:crypto';
import type { RequestHandler } from 'express';

const LOOPBACK_HOST = /^(127\.0\.0\.1|localhost)(:\d+)?$/;

/** A request that the dashboard will not act on. */
export class Denied extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

const sha256 = (text: string) => createHash('sha256').update(text).digest();

/** Lets the page run its own files and this one inline script, call this server, and nothing else. */
export function securityHeaders(importMap: string): RequestHandler {
  const policy = [
    "default-src 'none'",
    `script-src 'self' 'sha256-${sha256(importMap).toString('base64')}'`,
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
  ];
  const headers = {
    'content-security-policy': policy.join('; '),
    'referrer-policy': 'no-referrer',
    'x-content-type-options': 'nosniff',
    'cross-origin-opener-policy': 'same-origin',
    'cross-origin-resource-policy': 'same-origin',
    'cache-control': 'no-store',
  };
  return (_request, response, next) => {
    response.set(headers);
    next();
  };
}

/** Keeps out other pages, also one whose name has been made to resolve to loopback. A tunnel may change the port. */
export const ownPageOnly: RequestHandler = ({ headers: { host = '', origin } }, _response, next) => {
  if (!LOOPBACK_HOST.test(host)) throw new Denied(403, 'the dashboard answers only as 127.0.0.1 or localhost');
  if (origin !== undefined && origin !== `http://${host}`)
    throw new Denied(403, 'the dashboard answers only its own page');
  next();
};

/** Keeps out other users of this machine. It is a header, because a cookie would be sent to every port of the host. */
export function requireToken(token: string): RequestHandler {
  const expected = sha256(`Bearer ${token}`);
  return ({ headers: { authorization = '' } }, _response, next) => {
    if (!timingSafeEqual(sha256(authorization), expected))
      throw new Denied(401, 'open the link that `wavegate dashboard` printed; each run has its own');
    next();
  };
}
