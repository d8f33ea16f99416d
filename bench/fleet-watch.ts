import { DEFAULT_NAMESPACE } from '../api/names.js';
import type { Session } from '../lab/session.js';
import type { Application } from '../webhook/argo/application.js';
import { APPLICATIONS } from '../webhook/kube/resources.js';
import { Watch, type WatchOptions } from '../webhook/kube/watch.js';

/** Follows a benchmark's Applications until its session ends. */
export function watchFleet<State>(
  { lab, id, signal }: Session,
  handlers: Pick<WatchOptions<Application, State>, 'transform' | 'onUpsert'>,
): Watch<Application, State> {
  const selection = { resource: APPLICATIONS, namespace: DEFAULT_NAMESPACE, labelSelector: `fleet=${id}` };
  const watch = new Watch({ client: lab.api.client, ...selection, ...handlers });
  watch.start();
  signal.addEventListener('abort', () => void watch.stop());
  return watch;
}
