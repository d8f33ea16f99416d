import { isIP } from 'node:net';
import { checkHttpUrl, checkNamespaces, checkShard, checkWebhookUrl } from '../../api/install.js';
import { DEFAULT_NAMESPACE, NAME } from '../../api/names.js';
import { PACKAGE_VERSION } from './version.js';

export const DEFAULT_IMAGE = `${NAME}:${PACKAGE_VERSION}`;

export interface WavegateInstallProps {
  /** Argo CD's namespace. @default 'argocd' */
  readonly namespace?: string;
  /** An image built from the Dockerfile. @default 'wavegate:' and this package's version */
  readonly image?: string;
  /** The base URL of a Wavegate that runs outside the cluster. No Deployment or Service is made. */
  readonly url?: string;
  /** Of each Deployment. @default 2 */
  readonly replicas?: number;
  /** Other namespaces with Applications and WaveRollouts, by exact name. */
  readonly applicationNamespaces?: readonly string[];
  /** Each gets a Deployment and a Lease, beside those for the rollouts with no shard label. */
  readonly shards?: readonly string[];
  /** `NAME` of an Issuer, or `ClusterIssuer/NAME`. @default Wavegate issues its own certificate */
  readonly certManagerIssuer?: string;
  /** Closes all ports but Wavegate's two. With `apiServerCidrs`, only those addresses reach the webhook. @default none */
  readonly networkPolicy?: { readonly apiServerCidrs?: readonly string[] };
  /** Needs the Prometheus Operator. @default false */
  readonly serviceMonitor?: boolean;
  /** The Prometheus that answers checks. */
  readonly prometheus?: {
    readonly url: string;
    /** Sends key `token` or `basic-auth` of Secret `wavegate-prometheus`. */
    readonly auth?: 'token' | 'basic';
    /** Trusts key `ca.crt` of that Secret. */
    readonly ca?: boolean;
  };
  /** @default 'info' */
  readonly logLevel?: 'debug' | 'info' | 'warn' | 'error';
  /** More arguments for `wavegate serve`. */
  readonly serveArgs?: readonly string[];
}

/** Props that shape only the pods. Ignoring them beside `url` would hide a mistake. */
const POD_PROPS = [
  'replicas',
  'certManagerIssuer',
  'networkPolicy',
  'serviceMonitor',
  'prometheus',
  'logLevel',
  'serveArgs',
] as const;

export type Settings = ReturnType<typeof resolveSettings>;

/** Checks the props and fills in their defaults. */
export function resolveSettings(props: WavegateInstallProps) {
  const { namespace = DEFAULT_NAMESPACE, image = DEFAULT_IMAGE, replicas = 2 } = props;
  const unused = props.url === undefined ? [] : POD_PROPS.filter((prop) => props[prop]);
  if (unused.length > 0) throw new Error(`an install with a URL has no pods, so it cannot take ${unused.join(', ')}`);
  if (!/^\S+$/.test(image)) throw new Error(`${JSON.stringify(image)} is not an image name`);
  if (!Number.isInteger(replicas) || replicas < 1) throw new Error('replicas must be a whole number, 1 or more');
  if (props.prometheus) checkHttpUrl('the Prometheus URL', props.prometheus.url);
  props.networkPolicy?.apiServerCidrs?.forEach(checkCidr);
  return {
    ...props,
    namespace,
    image,
    replicas,
    url: props.url === undefined ? undefined : checkWebhookUrl(props.url),
    namespaces: checkNamespaces(namespace, props.applicationNamespaces),
    /** Undefined stands for the rollouts with no shard label. */
    shards: [undefined, ...[...new Set(props.shards)].map(checkShard).sort()],
    issuer: props.certManagerIssuer === undefined ? undefined : parseIssuer(props.certManagerIssuer),
  };
}

function checkCidr(cidr: string): void {
  const [, address = '', bits] = /^(.+)\/(\d+)$/.exec(cidr) ?? [];
  const family = isIP(address);
  if (!family || Number(bits) > (family === 4 ? 32 : 128))
    throw new Error(`${JSON.stringify(cidr)} is not a CIDR: write it like 10.0.0.0/28`);
}

function parseIssuer(text: string) {
  const [, kind = 'Issuer', name] = /^(?:(Issuer|ClusterIssuer)\/)?([a-z0-9][-.a-z0-9]*)$/.exec(text) ?? [];
  if (!name) throw new Error(`${JSON.stringify(text)} is not an issuer: write NAME or ClusterIssuer/NAME`);
  return { kind, name };
}
