import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { WEBHOOK_PATH } from '../../api/install.js';
import { NAME } from '../../api/names.js';
import type { Lab } from '../../lab/attach.js';
import { address, LOOPBACK } from '../../lab/ports.js';
import type { Application } from '../../test/support/objects.js';
import { REVIEW } from '../../webhook/server/parse-review.js';
import { sourceOf } from './objects.js';

const HISTOGRAM = 'wavegate_admission_duration_seconds';

/** Returns a function that posts the first replica a review of a spec change, and throws unless that is held. */
export async function reviewer(lab: Lab, name: string): Promise<() => Promise<void>> {
  type Configuration = { webhooks: { clientConfig: { caBundle: string } }[] };
  const { webhooks } = await lab.api.get<Configuration>('MutatingWebhookConfiguration', NAME);
  const ca = Buffer.from(webhooks[0]!.clientConfig.caBundle, 'base64');
  const agent = new Agent({ keepAlive: true, maxSockets: 16, ca });
  const oldObject = await lab.api.get<Application>('Application', name);
  const review = {
    uid: 'benchmark',
    kind: { group: 'argoproj.io', kind: 'Application' },
    operation: 'UPDATE',
    userInfo: { username: 'admin' },
    options: { fieldManager: 'lab' },
    oldObject,
    object: { ...oldObject, spec: { ...oldObject.spec, source: sourceOf(name, 'reviewed') } },
  };
  const body = Buffer.from(JSON.stringify({ ...REVIEW, request: review }));
  const target = { host: LOOPBACK, port: lab.replicas[0]!.port, path: WEBHOOK_PATH, method: 'POST', agent };
  return async () => {
    const outgoing = request({ ...target, headers: { 'content-type': 'application/json' } }).end(body);
    const answer = await text(((await once(outgoing, 'response')) as [IncomingMessage])[0]);
    if (!answer.includes('"patch"')) throw new Error(`the webhook did not hold the change: ${answer}`);
  };
}

/** Posts on a schedule, however slow the answers are. Gives the rate that was reached, and each answer's time. */
export async function postAtRate(post: () => Promise<void>, perSecond: number, count: number) {
  const began = performance.now();
  const answers: Promise<unknown>[] = [];
  const times: number[] = [];
  const timed = async () => {
    const sentAt = performance.now();
    await post();
    times.push(performance.now() - sentAt);
  };
  while (answers.length < count) {
    const due = Math.min(count, ((performance.now() - began) * perSecond) / 1000);
    while (answers.length < due) answers.push(timed().catch((error: unknown) => error));
    await sleep(1);
  }
  const failure = (await Promise.all(answers)).find(Boolean);
  if (failure) throw failure;
  return { rate: (count * 1000) / (performance.now() - began), times };
}

/** The server's own histogram: the reviews answered so far within each number of milliseconds. */
export async function admissionBuckets(lab: Lab): Promise<Map<number, number>> {
  const metrics = await (await fetch(`http://${address(lab.replicas[0]!.metricsPort)}/metrics`)).text();
  const buckets = metrics.matchAll(new RegExp(`^${HISTOGRAM}_bucket\\{le="(.+?)"\\} (\\d+)`, 'gm'));
  return new Map(
    [...buckets].map(([, bound, count]) => [bound === '+Inf' ? Infinity : Number(bound) * 1000, Number(count)]),
  );
}

/** What was answered between two readings: how many, and the bucket that holds a percentile. */
export function between(before: Map<number, number>, after: Map<number, number>) {
  const within = (bound: number) => after.get(bound)! - before.get(bound)!;
  const count = within(Infinity);
  return {
    count,
    bound: (percent: number) => [...after.keys()].find((each) => within(each) >= (count * percent) / 100),
  };
}
