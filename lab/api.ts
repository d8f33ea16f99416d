import { parseAllDocuments } from 'yaml';
import { API_VERSION, DEFAULT_NAMESPACE } from '../api/names.js';
import { connect, hasStatus, type KubeClient, type PatchOptions, type Selection } from '../webhook/kube/client.js';
import type { ObjectMeta, Resource } from '../webhook/kube/resources.js';

export interface Manifest {
  apiVersion: string;
  kind: string;
  metadata: ObjectMeta & { finalizers?: string[] };
  [field: string]: unknown;
}

const KINDS_BY_API_VERSION = {
  v1: ['ConfigMap', 'Event', 'Namespace', 'Secret', 'Service', 'ServiceAccount'],
  'apps/v1': ['Deployment'],
  'admissionregistration.k8s.io/v1': ['MutatingWebhookConfiguration'],
  'apiextensions.k8s.io/v1': ['CustomResourceDefinition'],
  'coordination.k8s.io/v1': ['Lease'],
  'rbac.authorization.k8s.io/v1': ['ClusterRole', 'ClusterRoleBinding', 'Role', 'RoleBinding'],
  'argoproj.io/v1alpha1': ['AnalysisTemplate', 'Application', 'ApplicationSet', 'AppProject', 'Rollout'],
  'flagger.app/v1beta1': ['Canary', 'MetricTemplate'],
  'networking.istio.io/v1': ['DestinationRule', 'VirtualService'],
  [API_VERSION]: ['WaveRollout'],
} as const;

/** A kind that the lab knows by name, or any other with its API version. */
export type Kind =
  | (typeof KINDS_BY_API_VERSION)[keyof typeof KINDS_BY_API_VERSION][number]
  | { apiVersion: string; kind: string };

const CLUSTER_SCOPED = /^(Namespace|CustomResourceDefinition|Cluster.*|(Mutating|Validating).*)$/;

export function resourceOf(kind: Kind): Resource {
  if (typeof kind !== 'string') {
    const plural = `${kind.kind.toLowerCase().replace(/y$/, 'ie').replace(/s$/, 'se')}s`;
    return { apiVersion: kind.apiVersion, kind: kind.kind, plural };
  }
  const groups: [string, readonly string[]][] = Object.entries(KINDS_BY_API_VERSION);
  return resourceOf({ apiVersion: groups.find(([, kinds]) => kinds.includes(kind))![0], kind });
}

export function parseManifests(yaml: string): Manifest[] {
  return parseAllDocuments(yaml)
    .map((document) => document.toJS() as Manifest | null)
    .filter((manifest) => manifest !== null);
}

function locate(kind: Kind, name: string, namespace = DEFAULT_NAMESPACE) {
  const resource = resourceOf(kind);
  return [resource, { name, namespace: CLUSTER_SCOPED.test(resource.kind) ? undefined : namespace }] as const;
}

/** An admin's access to one API server. Namespaces default to `argocd`, and writes carry the field manager `lab`. */
export class Api {
  constructor(readonly client: KubeClient) {}

  static connect(kubeconfig: string): Api {
    return new Api(connect({ kubeconfig }));
  }

  /** Applies server-side, in order, taking over any field that another manager owns. */
  async apply(...manifests: Manifest[]): Promise<void> {
    for (const manifest of manifests) {
      const { name, namespace } = manifest.metadata;
      await this.patch(manifest, name, manifest, { namespace, type: 'apply', force: true });
    }
  }

  get<T = Manifest>(kind: Kind, name: string, namespace?: string): Promise<T> {
    return this.client.get<T>(...locate(kind, name, namespace));
  }

  find<T = Manifest>(kind: Kind, name: string, namespace?: string): Promise<T | undefined> {
    return this.client.find<T>(...locate(kind, name, namespace));
  }

  /** In all namespaces, unless one is named. */
  list<T = Manifest>(kind: Kind, selection?: Selection): Promise<T[]> {
    return this.client.list<T>(resourceOf(kind), selection);
  }

  /** A merge patch, unless the options say otherwise. */
  patch<T = Manifest>(
    kind: Kind,
    name: string,
    patch: object,
    { namespace, ...options }: PatchOptions & { namespace?: string } = {},
  ): Promise<T> {
    return this.client.patch<T>(...locate(kind, name, namespace), patch, { fieldManager: 'lab', ...options });
  }

  /** Does nothing if there is no such object. */
  async delete(kind: Kind, name: string, namespace?: string): Promise<void> {
    try {
      await this.client.delete(...locate(kind, name, namespace));
    } catch (error) {
      if (!hasStatus(error, 404)) throw error;
    }
  }
}
