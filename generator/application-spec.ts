import type { AppProject } from './app-project.js';
import type { ApplicationSpec, IgnoreDifference, SyncPolicy } from './argo-types.js';

const IN_CLUSTER = 'https://kubernetes.default.svc';
const RENDERERS = ['helm', 'kustomize', 'directory', 'plugin'] as const;

export interface SyncPolicyProps extends Omit<SyncPolicy, 'automated'> {
  /**
   * Replaces the default whole. `false` leaves auto-sync off.
   * @default { prune: true, selfHeal: true }
   */
  readonly automated?: SyncPolicy['automated'] | false;
}

/** The fields of an Application's spec, as Argo CD spells them. */
export interface ApplicationSpecProps extends Omit<ApplicationSpec, 'project' | 'destination' | 'syncPolicy'> {
  /** @default 'default' */
  readonly project?: AppProject | string;
  /** @default - the cluster that Argo CD runs in, unless `server` or `name` is given */
  readonly destination?: ApplicationSpec['destination'];
  /** @default - auto-sync with prune and self-heal, and `CreateNamespace=true` if the destination has a namespace */
  readonly syncPolicy?: SyncPolicyProps;
}

/** What other constructs have added to a spec. */
export interface SpecAdditions {
  readonly ignoreDifferences: IgnoreDifference[];
  readonly syncOptions: string[];
}

export function applicationSpec(
  props: ApplicationSpecProps,
  added: SpecAdditions,
  createNamespace = true,
): ApplicationSpec {
  const { project = 'default', destination = {}, syncPolicy = {}, ...others } = props;
  const { automated = { prune: true, selfHeal: true }, syncOptions = [], ...policy } = syncPolicy;
  const options = [...new Set([...syncOptions, ...added.syncOptions])];
  if (createNamespace && destination.namespace && !options.some((option) => option.startsWith('CreateNamespace=')))
    options.push('CreateNamespace=true');
  return {
    project: typeof project === 'string' ? project : project.name,
    ...others,
    ...(added.ignoreDifferences.length > 0 && {
      ignoreDifferences: [...(others.ignoreDifferences ?? []), ...added.ignoreDifferences],
    }),
    destination: {
      ...destination,
      ...((destination.server ?? destination.name) === undefined && { server: IN_CLUSTER }),
    },
    syncPolicy: { ...(automated && { automated }), ...(options.length > 0 && { syncOptions: options }), ...policy },
  };
}

export const hasSource = ({ source, sources, sourceHydrator }: ApplicationSpec) =>
  Boolean(source || sources?.length || sourceHydrator);

/** Argo CD drops a tool's settings if all of them are empty. */
const hasContent = (value: unknown): boolean =>
  typeof value === 'object' && value !== null ? Object.values(value).some(hasContent) : !!value;

/** Combinations that the CRD accepts, but that Argo CD then ignores in part or cannot run. */
export function combinationMistakes({ source, sources, sourceHydrator, destination }: ApplicationSpec): string[] {
  const mistakes = [];
  if ([source, sources?.length, sourceHydrator].filter(Boolean).length > 1)
    mistakes.push('Argo CD would use only one of source, sources and sourceHydrator: keep one');
  for (const one of [source, ...(sources ?? [])]) {
    const tools = RENDERERS.filter((tool) => hasContent(one?.[tool]));
    if (tools.length > 1)
      mistakes.push(`Argo CD renders a source with one tool, and this one has ${tools.join(' and ')}: keep one`);
  }
  if (destination.server && destination.name) mistakes.push('the destination has both server and name: keep one');
  return mistakes;
}
