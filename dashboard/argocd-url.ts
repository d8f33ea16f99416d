import { ARGO_SETTINGS, DEFAULT_NAMESPACE } from '../api/names.js';
import type { KubeClient } from '../webhook/kube/client.js';
import { CONFIG_MAPS } from '../webhook/kube/resources.js';

/** The text as the base of links, if it is a web address. Any other scheme could run a script. */
export function webBase(text: string): string | undefined {
  if (!URL.canParse(text)) return undefined;
  const { protocol, origin, pathname } = new URL(text);
  return /^https?:$/.test(protocol) ? origin + pathname.replace(/\/+$/, '') : undefined;
}

/** Where Argo CD says that its UI is, if the user may read that. */
export async function findArgoCdUrl(client: KubeClient, shown = DEFAULT_NAMESPACE): Promise<string | undefined> {
  for (const namespace of new Set([shown, DEFAULT_NAMESPACE])) {
    const settings = await client
      .get<{ data?: { url?: string } }>(CONFIG_MAPS, { namespace, name: ARGO_SETTINGS })
      .catch(() => undefined);
    if (settings) return webBase(settings.data?.url ?? '');
  }
  return undefined;
}
