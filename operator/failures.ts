import { OPERATOR_ROLE, VIEWER_ROLE } from '../api/install.js';
import { NAME } from '../api/names.js';
import { hasStatus, KubeError } from '../webhook/kube/kube-error.js';

export const CHECK_WAVEGATE = `check it with \`kubectl get pods -A -l app.kubernetes.io/name=${NAME}\``;

/** Whether the API server refused a write because it could not call the webhook. */
export const isWavegateDown = (error: unknown): error is KubeError =>
  error instanceof KubeError && /failed calling webhook "\w+\.wavegate\.dev"/.test(error.message);

/** What to tell a person about an error, with the cure where one is known. */
export function describeFailure(error: unknown): string {
  if (isWavegateDown(error))
    return `Wavegate is down, so the command was refused; only \`pause\` works meanwhile. Held changes stay held; ${CHECK_WAVEGATE}. The API server said: ${error.message}`;
  if (hasStatus(error, 401))
    return 'the API server does not accept your credentials; log in again, or choose others with --context';
  if (
    hasStatus(error, 403) &&
    /cannot (get|list|watch|patch) resource "(waverollouts|applications|events)"/.test(error.message)
  ) {
    if (error.message.includes('at the cluster scope')) return `${error.message}; name a namespace with -n`;
    if (error.call.startsWith('GET')) return `${error.message}; ask to be bound to the Role ${VIEWER_ROLE} there`;
    if (error.call.includes('/waverollouts'))
      return `${error.message}; ask to be bound to the Role ${OPERATOR_ROLE} there`;
  }
  if (hasStatus(error, 404) && error.call.endsWith('/waverollouts'))
    return 'this cluster has no WaveRollout type; choose another with --context, or install Wavegate with `wavegate manifests`';
  return error instanceof Error ? error.message : String(error);
}
