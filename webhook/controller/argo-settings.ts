import { ARGO_SETTINGS } from '../../api/names.js';
import type { Metadata } from '../argo/application.js';
import { DEFAULT_TRACKING_LABEL } from '../argo/owners.js';
import { forbidsSync, type SyncWindow } from '../argo/sync-windows.js';
import type { KubeClient } from '../kube/client.js';
import { APP_PROJECTS, CONFIG_MAPS } from '../kube/resources.js';
import { Watch, type WatchOptions } from '../kube/watch.js';
import type { Member } from '../rollout/member.js';

const LABEL_KEPT_MS = 10_000;

interface AppProject {
  readonly metadata: Metadata;
  readonly spec?: { readonly syncWindows?: readonly SyncWindow[] };
}

/** The label that Argo CD tracks resources by, if it does not use its annotation. */
export function trackingLabelReader(client: KubeClient, namespace: string, now: () => number): () => Promise<string> {
  let kept: { label: string; until: number } | undefined;
  return async () => {
    if (!kept || kept.until < now()) {
      const settings = await client.find<{ data?: Record<string, string> }>(CONFIG_MAPS, {
        namespace,
        name: ARGO_SETTINGS,
      });
      kept = {
        label: settings?.data?.['application.instanceLabelKey'] || DEFAULT_TRACKING_LABEL,
        until: now() + LABEL_KEPT_MS,
      };
    }
    return kept.label;
  };
}

/** The sync windows of the AppProjects. */
export class SyncWindows {
  readonly watch: Watch<AppProject, { name: string; windows: readonly SyncWindow[] | undefined }>;
  readonly #windows = new Map<string, readonly SyncWindow[]>();
  readonly #verdicts = new Map<string, { second: number; forbids: (member: Member) => boolean }>();

  constructor(
    options: Pick<WatchOptions<AppProject, unknown>, 'client' | 'namespace' | 'onError' | 'onFreshChange'>,
    onChange: () => void,
  ) {
    const set = (name: string, windows?: readonly SyncWindow[]) => {
      if (!windows?.length && !this.#windows.has(name)) return;
      if (windows?.length) this.#windows.set(name, windows);
      else this.#windows.delete(name);
      this.#verdicts.delete(name);
      onChange();
    };
    this.watch = new Watch({
      ...options,
      resource: APP_PROJECTS,
      transform: ({ metadata, spec }: AppProject) => ({ name: metadata.name, windows: spec?.syncWindows }),
      onUpsert: ({ name, windows }) => set(name, windows),
      onDelete: ({ name }) => set(name),
    });
  }

  forbid(member: Member, now: number): boolean {
    const windows = this.#windows.get(member.project);
    if (!windows) return false;
    const second = Math.floor(now / 1000);
    let verdict = this.#verdicts.get(member.project);
    if (verdict?.second !== second)
      this.#verdicts.set(member.project, (verdict = { second, forbids: forbidsSync(windows, now) }));
    return verdict.forbids(member);
  }
}
