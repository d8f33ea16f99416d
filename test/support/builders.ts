import { API_VERSION, DEFAULT_NAMESPACE, ROLLOUT_LABEL, WAVE_LABEL } from '../../api/names.js';
import type { RolloutSpec } from '../../api/rollout-spec.js';
import type { Manifest } from '../../lab/api.js';
import type { Application, ApplicationSet, ApplicationSpec, Source, WaveRollout } from './objects.js';

const ARGO = 'argoproj.io/v1alpha1';
const IN_CLUSTER = 'https://kubernetes.default.svc';

export interface ApplicationOptions {
  /** Makes it a member of the test's rollout. */
  wave?: string | number;
  /** The short name of another rollout, or true for the test's own where there is no wave label. */
  rollout?: string | true;
  /** Puts the image in the spec, so that a new one is a spec change. Without it, `apps/NAME` in Git is deployed. */
  image?: string;
  /** Where the Application itself lives. @default argocd */
  namespace?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
  /** Added to auto-sync with prune and self-heal. */
  syncOptions?: string[];
  /** Replaces top-level fields of the spec. `undefined` removes one. */
  spec?: Partial<ApplicationSpec>;
}

/** One element of a list generator. Give all of them a `wave` or none, and likewise an `image`. */
export interface Element {
  name: string;
  wave?: string | number;
  image?: string;
  [parameter: string]: unknown;
}

export interface ApplicationSetOptions {
  /** For the members. Values may use `{{.parameter}}`. */
  template?: ApplicationOptions;
  /** Replaces top-level fields of the ApplicationSet's spec. */
  spec?: Record<string, unknown>;
}

export function deployment(name: string, image: string, replicas = 1): Manifest {
  const labels = { app: name };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name },
    spec: {
      replicas,
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers: [{ name: 'main', image }] } },
    },
  };
}

/** In every test's repository. The repo server evaluates Jsonnet in process, so it is the cheapest kind of parameter. */
export const WORKLOAD_FILES = {
  'workload/main.jsonnet': `function(name, image) ${JSON.stringify(deployment('$name', '$image')).replaceAll(/"\$(\w+)"/g, '$1')}\n`,
};

/** Plain manifests for one test. They take short names, and put the test's id before those that must be unique. */
export function builders(id: string, repoURL: string) {
  /** The full name of an Application, ApplicationSet, rollout or cluster. The test's own rollout needs no short name. */
  const name = (short?: string) => (short === undefined ? id : `${id}-${short}`);

  /** A folder on `main` of the test's repository. */
  const pathSource = (path: string): Source => ({ repoURL, targetRevision: 'main', path });

  /** Renders a Deployment with this name and image. */
  function imageSource(workload: string, image: string): Source {
    const tlas = [
      { name: 'name', value: workload },
      { name: 'image', value: image },
    ];
    return { ...pathSource('workload'), directory: { jsonnet: { tlas } } };
  }

  /** Deploys a Deployment of the same short name into the test's namespace. */
  function application(short: string, options: ApplicationOptions = {}): Application {
    const { wave, rollout, image, namespace = DEFAULT_NAMESPACE, annotations, finalizers, syncOptions } = options;
    const labels = {
      ...((wave !== undefined || rollout) && { [ROLLOUT_LABEL]: name(rollout === true ? undefined : rollout) }),
      ...(wave !== undefined && { [WAVE_LABEL]: String(wave) }),
      ...options.labels,
    };
    return plain({
      apiVersion: ARGO,
      kind: 'Application',
      metadata: {
        name: name(short),
        namespace,
        labels: Object.keys(labels).length > 0 ? labels : undefined,
        annotations,
        finalizers,
      },
      spec: {
        project: 'default',
        source: image === undefined ? pathSource(`apps/${short}`) : imageSource(short, image),
        destination: { server: IN_CLUSTER, namespace: id },
        syncPolicy: { automated: { prune: true, selfHeal: true }, syncOptions },
        ...options.spec,
      },
    });
  }

  /** An Application whose children are what `commitChildren` puts in `parents/NAME`. */
  function parent(short: string, options: Omit<ApplicationOptions, 'image'> = {}): Application {
    const destination = { server: IN_CLUSTER, namespace: DEFAULT_NAMESPACE };
    return application(short, {
      ...options,
      spec: { source: pathSource(`parents/${short}`), destination, ...options.spec },
    });
  }

  /** Generates what `application` would give for each element. */
  function applicationSet(short: string, elements: Element[], options: ApplicationSetOptions = {}): ApplicationSet {
    const parameter = (key: string) => (elements.some((each) => each[key] !== undefined) ? `{{.${key}}}` : undefined);
    const template = { wave: parameter('wave'), image: parameter('image'), ...options.template };
    const member = application('{{.name}}', template);
    const { namespace, ...metadata } = member.metadata;
    return plain({
      apiVersion: ARGO,
      kind: 'ApplicationSet',
      metadata: { name: name(short), namespace },
      spec: {
        goTemplate: true,
        goTemplateOptions: ['missingkey=error'],
        generators: [{ list: { elements } }],
        template: { metadata, spec: member.spec },
        ...options.spec,
      },
    });
  }

  /** The test's WaveRollout. It settles in 2 s, unless the spec says otherwise. */
  function rollout(spec: RolloutSpec = {}, options: { name?: string; namespace?: string } = {}): WaveRollout {
    return plain({
      apiVersion: API_VERSION,
      kind: 'WaveRollout',
      metadata: { name: name(options.name), namespace: options.namespace ?? DEFAULT_NAMESPACE },
      spec: { settle: '2s', ...spec },
    });
  }

  /** Argo CD honours `manifest-generate-paths` fully only for a repository that is declared with `type: git`. */
  function repositorySecret(url = repoURL, short = 'repo'): Manifest {
    const labels = { 'argocd.argoproj.io/secret-type': 'repository' };
    return {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: name(short), namespace: DEFAULT_NAMESPACE, labels },
      stringData: { type: 'git', url },
    };
  }

  return { name, pathSource, imageSource, deployment, application, parent, applicationSet, rollout, repositorySecret };
}

/** Without undefined fields, so that it compares equal to what the API server returns. */
const plain = <T>(value: T): T => JSON.parse(JSON.stringify(value)) as T;
