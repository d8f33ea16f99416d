// What the install and the running process must agree on.
import { NAME } from './names.js';

export const WEBHOOK_PORT = 8443;
export const METRICS_PORT = 8080;
export const WEBHOOK_PATH = '/mutate';
/** The Secret with the certificate. */
export const TLS_SECRET = `${NAME}-tls`;

/** The Roles to bind people to. */
export const VIEWER_ROLE = `${NAME}-viewer`;
export const OPERATOR_ROLE = `${NAME}-operator`;
/** On every object and every pod, of any shard. */
export const LABELS = { 'app.kubernetes.io/name': NAME };

/** The name of a shard's Lease and Deployment. */
export const shardName = (shard: string | undefined) => (shard === undefined ? NAME : `${NAME}-${shard}`);

/** The name that the API server expects in the certificate when it calls the Service. */
export const serviceHost = (namespace: string) => `${NAME}.${namespace}.svc`;

function checkLabel(what: string, name: string, maxLength: number): string {
  if (/^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/.test(name) && name.length <= maxLength) return name;
  throw new Error(
    `${JSON.stringify(name)} is not a ${what}: write one exact name of up to ${maxLength} lower-case letters, digits and dashes`,
  );
}

export const checkShard = (shard: string) => checkLabel('shard name', shard, 63 - shardName('').length);

/** Argo CD's namespace, then the others, each once. */
export function checkNamespaces(own: string, others: readonly string[] = []): [string, ...string[]] {
  for (const name of [own, ...others]) checkLabel('namespace', name, 63);
  return [own, ...[...new Set(others)].filter((name) => name !== own).sort()];
}

/** The message never quotes the URL, which may hold a password. */
export function checkHttpUrl(what: string, text: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol))
    throw new Error(`${what} must start with https:// or http:// and name a host`);
  if (url.username || url.password) throw new Error(`${what} must not hold a user or password`);
  return text;
}

/** The base URL, with no slash at its end. The API server takes no other kind. */
export function checkWebhookUrl(text: string): string {
  if (!/^https:\/\/[^?#]+$/i.test(text))
    throw new Error('the webhook URL must start with https:// and have no query or fragment');
  return new URL(checkHttpUrl('the webhook URL', text)).href.replace(/\/+$/, '');
}
