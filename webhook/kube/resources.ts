import { GROUP, VERSION } from '../../api/names.js';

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

const resource = (apiVersion: string, kind: string): Resource => ({
  apiVersion,
  kind,
  plural: `${kind.toLowerCase()}s`,
});

export const APPLICATIONS = resource('argoproj.io/v1alpha1', 'Application');
export const APPLICATION_SETS = resource('argoproj.io/v1alpha1', 'ApplicationSet');
export const APP_PROJECTS = resource('argoproj.io/v1alpha1', 'AppProject');
export const WAVE_ROLLOUTS = resource(`${GROUP}/${VERSION}`, 'WaveRollout');
export const CONFIG_MAPS = resource('v1', 'ConfigMap');
export const EVENTS = resource('v1', 'Event');
export const SECRETS = resource('v1', 'Secret');
export const LEASES = resource('coordination.k8s.io/v1', 'Lease');
export const MUTATING_WEBHOOKS = resource('admissionregistration.k8s.io/v1', 'MutatingWebhookConfiguration');
export const SELF_SUBJECT_REVIEWS = resource('authentication.k8s.io/v1', 'SelfSubjectReview');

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
