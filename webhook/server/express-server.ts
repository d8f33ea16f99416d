import type { Express } from 'express';
import { IncomingMessage, ServerResponse } from 'node:http';
import https from 'node:https';

/**
 * An HTTPS server for an app. It makes requests and responses with the app's prototypes from the start. Express would
 * otherwise swap them, which costs a quarter of a review's time and keeps each one alive until a full collection.
 */
export function httpsServerFor(app: Express): https.Server {
  class Request extends IncomingMessage {}
  class Response<Incoming extends IncomingMessage> extends ServerResponse<Incoming> {}
  app.request = Object.setPrototypeOf(Request.prototype, app.request);
  app.response = Object.setPrototypeOf(Response.prototype, app.response);
  return https.createServer({ IncomingMessage: Request, ServerResponse: Response }, app);
}
