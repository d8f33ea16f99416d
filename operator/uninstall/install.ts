import { LABELS, TLS_SECRET } from '../../api/install.js';
import { CRD_NAME, NAME } from '../../api/names.js';
import { hasStatus, type KubeClient } from '../../webhook/kube/client.js';
import {
  LEASES,
  MUTATING_WEBHOOKS,
  resourceOf,
  SECRETS,
  type KubeObject,
  type Resource,
} from '../../webhook/kube/resources.js';

const RBAC = 'rbac.authorization.k8s.io/v1';

export const CRDS = resourceOf('apiextensions.k8s.io/v1', 'CustomResourceDefinition');

/**
 * Every kind in an install, in the order of removal. The webhook goes while its server still answers. Wavegate loses
 * its rights before its Secret and Leases go, or a pod that is shutting down would put them back.
 */
export const INSTALLED_KINDS = [
  MUTATING_WEBHOOKS,
  resourceOf('apps/v1', 'Deployment'),
  resourceOf('policy/v1', 'PodDisruptionBudget'),
  resourceOf('v1', 'Service'),
  resourceOf('networking.k8s.io/v1', 'NetworkPolicy', 'networkpolicies'),
  resourceOf('monitoring.coreos.com/v1', 'ServiceMonitor'),
  resourceOf('monitoring.coreos.com/v1', 'PrometheusRule'),
  resourceOf('cert-manager.io/v1', 'Certificate'),
  ...['RoleBinding', 'Role', 'ClusterRoleBinding', 'ClusterRole'].map((name) => resourceOf(RBAC, name)),
  resourceOf('v1', 'ServiceAccount'),
  CRDS,
  SECRETS,
  LEASES,
];

export interface Installed {
  readonly resource: Resource;
  readonly name: string;
  readonly namespace?: string;
}

export interface Install {
  readonly objects: readonly Installed[];
  /** The namespaces whose members the webhook gates. Undefined if there is no webhook. */
  readonly gated?: readonly string[];
}

interface Webhooks extends KubeObject {
  readonly webhooks?: { namespaceSelector?: { matchExpressions?: { values?: string[] }[] } }[];
}

/** The label alone could be on something of the user's, such as the Secret with Prometheus's token. */
function isOwn(resource: Resource, name: string): boolean {
  if (resource === SECRETS) return name === TLS_SECRET;
  if (resource === CRDS) return name === CRD_NAME;
  return (
    name === NAME ||
    (/^(Deployment|PodDisruptionBudget|Lease|Role)$/.test(resource.kind) && name.startsWith(`${NAME}-`))
  );
}

/** A kind that the cluster does not have counts as an empty list. */
export const orNone = (error: unknown): never[] => {
  if (hasStatus(error, 404)) return [];
  throw error;
};

/** What there is of an install, whichever flags it was printed with. */
export async function findInstall(client: KubeClient): Promise<Install> {
  const labelSelector = Object.entries(LABELS)
    .map((pair) => pair.join('='))
    .join();
  const lists = INSTALLED_KINDS.map(async (resource) => {
    const found = await client.list(resource, resource === MUTATING_WEBHOOKS ? {} : { labelSelector }).catch(orNone);
    return found
      .filter(({ metadata }) => isOwn(resource, metadata.name))
      .map(({ metadata: { name, namespace } }) => ({ resource, name, namespace }));
  });
  const objects = (await Promise.all(lists)).flat();
  const configuration = await client.find<Webhooks>(MUTATING_WEBHOOKS, { name: NAME });
  const gated = configuration?.webhooks?.flatMap(
    ({ namespaceSelector }) => namespaceSelector?.matchExpressions?.[0]?.values ?? [],
  );
  return { objects, gated: gated && [...new Set(gated)] };
}

/** With `dryRun`, only proves that the user may. */
export async function remove(client: KubeClient, { resource, ...ref }: Installed, dryRun = false): Promise<void> {
  await client.delete(resource, ref, { dryRun, propagationPolicy: 'Background' }).catch(orNone);
}
