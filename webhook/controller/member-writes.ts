import { setTimeout as sleep } from 'node:timers/promises';
import { REQUEST_ANNOTATION } from '../../api/names.js';
import { REFRESH_ANNOTATION, type Application } from '../argo/application.js';
import { hasStatus, KubeError, type KubeClient } from '../kube/client.js';
import { APPLICATIONS } from '../kube/resources.js';
import type { Outcome } from '../rollout/tracker.js';
import type { Member } from '../rollout/member.js';
import { isPrompt, type Action } from '../rollout/snapshot.js';

const FENCE_RETRY_MS = 500;

export interface Result {
  readonly outcome: Outcome;
  /** Why the write did not land, if that was not a mere conflict. */
  readonly refusal?: string;
  readonly error?: unknown;
}

/** Any value but `hard` is an ordinary refresh, and a new value is a real write even if one is pending. */
export const refreshOf = ({ refreshing, resourceVersion }: Pick<Member, 'refreshing' | 'resourceVersion'>) => ({
  [REFRESH_ANNOTATION]: refreshing ? `normal-${resourceVersion}` : 'normal',
});

export function annotateApplication(
  client: KubeClient,
  { namespace, name, resourceVersion }: { namespace: string; name: string; resourceVersion?: string },
  annotations: Record<string, string | null>,
  signal?: AbortSignal,
): Promise<Application> {
  return client.patch(APPLICATIONS, { namespace, name }, { metadata: { resourceVersion, annotations } }, { signal });
}

/**
 * A write that got no answer may still land. Another one against the same version settles it: whichever comes second
 * conflicts. Until then the member must go on counting as released.
 */
async function fence(client: KubeClient, member: Member, signal: AbortSignal): Promise<Outcome> {
  while (!signal.aborted) {
    try {
      await sleep(FENCE_RETRY_MS, undefined, { signal });
      await annotateApplication(client, member, refreshOf(member), signal);
      return 'conflict';
    } catch (error) {
      if (hasStatus(error, 404, 409)) return 'conflict';
    }
  }
  return 'unchanged';
}

/** Sends one action. It is guarded by the version that was planned on, so it applies to what the plan saw or not at all. */
export async function send(
  client: KubeClient,
  member: Member,
  request: Action['request'],
  signal: AbortSignal,
): Promise<Result> {
  const { namespace, name, resourceVersion } = member;
  // The webhook honours only a request that differs from whatever the object already carries.
  const annotations = isPrompt(request)
    ? refreshOf(member)
    : { [REQUEST_ANNOTATION]: JSON.stringify({ ...request, resourceVersion }) };
  try {
    const { metadata } = await annotateApplication(client, member, annotations, signal);
    if (!isPrompt(request) && metadata.annotations?.[REQUEST_ANNOTATION] !== undefined) {
      await annotateApplication(client, { namespace, name }, { [REQUEST_ANNOTATION]: null }, signal);
      return {
        outcome: 'conflict',
        refusal: 'the API server does not call the webhook; apply `wavegate manifests` again',
      };
    }
    return { outcome: metadata.resourceVersion === resourceVersion ? 'unchanged' : 'stored' };
  } catch (error) {
    if (hasStatus(error, 404, 409)) return { outcome: 'conflict' };
    const status = error instanceof KubeError ? error.status : 0;
    // Only the webhook's own refusals are known not to quote the spec.
    const own =
      error instanceof KubeError &&
      /admission webhook "\S+wavegate\.dev" denied the request: (.*)/.exec(error.message)?.[1];
    const refusal = own || `the API server did not accept its release (${status || 'no answer'})`;
    const definite =
      (status >= 400 && status < 500) ||
      (error instanceof KubeError && error.message.includes('failed calling webhook'));
    return { outcome: definite ? 'unchanged' : await fence(client, member, signal), refusal, error };
  }
}
