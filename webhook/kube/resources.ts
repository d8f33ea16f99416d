import { API_VERSION, ARGO_API_VERSION } from '../../api/names.js';

/** Where the API server keeps one kind of object. */
export interface Resource {
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
}

export interface ObjectMeta {
  name: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
}

/** An object as the API server sends it. */
export interface KubeObject {
  apiVersion?: string;
  kind?: string;
  metadata: ObjectMeta;
}

export function resourceOf(apiVersion: string, kind: string, plural = `${kind.toLowerCase()}s`): Resource {
  return { apiVersion, kind, plural };
}

export const APPLICATIONS = resourceOf(ARGO_API_VERSION, 'Application');
export const APPLICATION_SETS = resourceOf(ARGO_API_VERSION, 'ApplicationSet');
export const APP_PROJECTS = resourceOf(ARGO_API_VERSION, 'AppProject');
export const WAVE_ROLLOUTS = resourceOf(API_VERSION, 'WaveRollout');
export const CONFIG_MAPS = resourceOf('v1', 'ConfigMap');
export const EVENTS = resourceOf('v1', 'Event');
export const SECRETS = resourceOf('v1', 'Secret');
export const LEASES = resourceOf('coordination.k8s.io/v1', 'Lease');
export const MUTATING_WEBHOOKS = resourceOf('admissionregistration.k8s.io/v1', 'MutatingWebhookConfiguration');
export const SELF_SUBJECT_REVIEWS = resourceOf('authentication.k8s.io/v1', 'SelfSubjectReview');

/** Leave `namespace` out for a cluster-wide resource, or to list in all namespaces. */
export interface Location {
  readonly namespace?: string;
  readonly name?: string;
  readonly subresource?: string;
}

export function resourcePath({ apiVersion, plural }: Resource, { namespace, name, subresource }: Location): string {
  const segments = [...(namespace === undefined ? [] : ['namespaces', namespace]), plural, name, subresource];
  const path = segments.filter((segment) => segment !== undefined).map(pathSegment);
  return `/${apiVersion.includes('/') ? 'apis' : 'api'}/${apiVersion}/${path.join('/')}`;
}

/** Names come from the command line, and these would address another object or a whole collection. */
function pathSegment(name: string): string {
  if (/^\.{0,2}$|[/%]/.test(name)) throw new Error(`${JSON.stringify(name)} is not a valid Kubernetes name`);
  return encodeURIComponent(name);
}
