import { OPERATOR_ROLE } from '../api/install.js';
import { GROUP } from '../api/names.js';
import type { Ref } from '../operator/rollouts.js';
import type { KubeClient } from '../webhook/kube/client.js';
import { resourceOf, WAVE_ROLLOUTS } from '../webhook/kube/resources.js';
import type { Access } from './protocol.js';

const ACCESS_REVIEWS = resourceOf('authorization.k8s.io/v1', 'SelfSubjectAccessReview');

/** Asks the API server whether the user may steer. Every command is a patch of the WaveRollout. */
export async function accessTo(client: KubeClient, { namespace, name }: Ref): Promise<Access> {
  const resourceAttributes = { group: GROUP, resource: WAVE_ROLLOUTS.plural, verb: 'patch', namespace, name };
  const { status } = await client.create<{ status: { allowed: boolean } }>(ACCESS_REVIEWS, {
    spec: { resourceAttributes },
  });
  if (status.allowed) return {};
  return {
    forbidden: `Kubernetes RBAC does not let you patch this WaveRollout. Ask to be bound to the Role ${OPERATOR_ROLE} in ${namespace}.`,
  };
}
