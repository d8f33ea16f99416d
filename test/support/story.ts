import { join } from 'node:path';
import { expect } from 'vitest';
import { HOLD_ANNOTATION } from '../../api/names.js';
import { Api, type Manifest } from '../../lab/api.js';
import type { Lab } from '../../lab/attach.js';
import { countByUser, readWrites, type WriteFilter } from '../../lab/audit.js';
import { labCommands } from '../../lab/commands.js';
import { markOwned } from '../../lab/folder.js';
import { GitRepo, toYaml, writeFiles, type Files } from '../../lab/git-repo.js';
import { consistently, eventually } from '../../lab/wait.js';
import { builders, deployment, WORKLOAD_FILES } from './builders.js';
import { testFolder } from '../../lab/clean-up.js';
import type { Application, KubeEvent, WaveRollout } from './objects.js';
import { workloads } from './workloads.js';

const REFRESH_ANNOTATION = 'argocd.argoproj.io/refresh';
const ASK_AGAIN_MS = 3000;

const namespaceNamed = (name: string): Manifest => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });

export type Story = Awaited<ReturnType<typeof beginStory>>;

/** One test's share of the lab: a namespace, a folder and a Git repository, all named by its id. */
export async function beginStory(lab: Lab, id: string, signal: AbortSignal) {
  const { api, control } = lab;
  const dir = testFolder(lab, id);
  await markOwned(dir);
  const repo = await GitRepo.create(join(dir, 'repo'));
  await Promise.all([repo.commit(WORKLOAD_FILES), api.apply(namespaceNamed(id))]);

  const wait: typeof eventually = (attempt, options) => eventually(attempt, { signal, interval: 150, ...options });
  const build = builders(id, repo.url);
  const commands = labCommands(lab, { cwd: dir, signal });

  /** Where a short name's Application lives: in `argocd`, or as `team/NAME` in the test's team namespace. */
  function locate(short: string): [name: string, namespace?: string] {
    return short.startsWith('team/') ? [build.name(short.slice('team/'.length)), `team-${id}`] : [build.name(short)];
  }
  const app = (short: string) => api.get<Application>('Application', ...locate(short));
  function patchApp(short: string, patch: object): Promise<Application> {
    const [name, namespace] = locate(short);
    // Apart from the manager that applies, as `kubectl patch` is from `kubectl apply`.
    return api.patch<Application>('Application', name, patch, { namespace, fieldManager: 'lab-patch' });
  }

  const askRefresh = (short: string, value: string, resourceVersion?: string) =>
    patchApp(short, { metadata: { resourceVersion, annotations: { [REFRESH_ANNOTATION]: value } } });

  /** Waits until no refresh is pending, and gives the version of the Application that showed it. */
  function refreshed(short: string): Promise<string | undefined> {
    let askedAt = Date.now();
    return wait(async () => {
      const { annotations, resourceVersion } = (await app(short)).metadata;
      const pending = annotations?.[REFRESH_ANNOTATION];
      // Argo CD can overlook a write that comes just after one of its own. Any value asks again.
      if (pending && Date.now() > askedAt + ASK_AGAIN_MS) await askRefresh(short, `normal-${(askedAt = Date.now())}`);
      expect(pending).toBeUndefined();
      return resourceVersion;
    });
  }

  /** Checks once that Argo CD calls an Application Synced and Healthy, with no operation under way. */
  async function expectSynced(short: string): Promise<void> {
    const { status, operation } = await app(short);
    const state = { name: short, sync: status?.sync?.status, health: status?.health?.status, operation };
    expect(state).toEqual({ name: short, sync: 'Synced', health: 'Healthy' });
  }

  const getRollout = (short?: string, namespace?: string) =>
    api.get<WaveRollout>('WaveRollout', build.name(short), namespace);

  return {
    id,
    /** Where the test's workloads run. */
    namespace: id,
    /** A scratch folder, in which commands run. */
    dir,
    lab,
    api,
    control,
    repo,
    ...build,
    ...commands,
    ...workloads(control, id, wait),
    eventually: wait,
    consistently,
    app,
    patchApp,

    /** Applies server-side, in process. */
    apply: (...manifests: Manifest[]) => api.apply(...manifests),
    /** Applies with the real kubectl: client-side, unless the flags say otherwise. */
    kubectlApply: (manifests: Manifest[], ...flags: string[]) =>
      commands.kubectl(['apply', '--filename=-', ...flags], { input: toYaml(manifests) }),
    writeFiles: (files: Files) => writeFiles(dir, files),

    /** Commits `apps/NAME/deployment.yaml` for each name. Argo CD sees it at the next refresh. */
    commitImages(images: Record<string, string>): Promise<string> {
      const files = Object.entries(images).map(
        ([name, image]) => [`apps/${name}/deployment.yaml`, deployment(name, image)] as const,
      );
      return repo.commit(Object.fromEntries(files));
    },
    /** Commits all the children of a parent. */
    commitChildren: (parent: string, children: Manifest[]) =>
      repo.commit({ [`parents/${parent}/children.yaml`]: children }),

    /** Has Argo CD look at Git again for these Applications, and waits until it has. */
    async refresh(...shorts: string[]): Promise<void> {
      // A refresh that is already pending, such as Wavegate's, may have read Git too early and would swallow this one.
      for (const short of shorts) await wait(async () => askRefresh(short, 'normal', await refreshed(short)));
      for (const short of shorts) await refreshed(short);
    },

    /** Waits until `expectSynced` holds for these Applications. */
    async synced(...shorts: string[]): Promise<void> {
      for (const short of shorts) await wait(() => expectSynced(short));
    },
    expectSynced,

    getRollout,
    /** Waits until a rollout's status has these fields. */
    rolloutShows: (fields: object, short?: string, namespace?: string) =>
      wait(async () => expect((await getRollout(short, namespace)).status).toMatchObject(fields)),
    /** Waits until a rollout is Complete, and its last change is over. */
    complete: (short?: string, namespace?: string) =>
      wait(async () => {
        const { phase, message, change } = (await getRollout(short, namespace)).status ?? {};
        expect({ phase, change, message }).toMatchObject({ phase: 'Complete', change: undefined });
      }),
    /** Waits until a change to the spec of each of these members is held. */
    async held(...shorts: string[]): Promise<void> {
      for (const short of shorts)
        await wait(async () => expect((await app(short)).metadata.annotations?.[HOLD_ANNOTATION]).toBeDefined());
    },

    /** The Events of an Application or rollout, Argo CD's included. With no name, those of the test's rollout. */
    events(short?: string): Promise<KubeEvent[]> {
      const [name] = short === undefined ? [id] : locate(short);
      return api.list<KubeEvent>('Event', { fieldSelector: `involvedObject.name=${name}` });
    },

    /** Wavegate's log lines that mention this test. */
    logs: () => control.logs('wavegate', id),

    /** Write requests for the test's Applications and rollouts, by user. `since` is a reading of `Date.now()`. */
    countWrites: async (filter?: WriteFilter) => countByUser(await readWrites(lab.dir, { name: id, ...filter })),

    /** Creates a namespace in which Argo CD accepts Applications, and returns its name. */
    async teamNamespace(): Promise<string> {
      await api.apply(namespaceNamed(`team-${id}`));
      return `team-${id}`;
    },

    /** Starts a second API server that has the test's namespace, as a destination for Argo CD. */
    async addCluster(short: string, labels?: Record<string, string>) {
      const name = build.name(short);
      const { server, kubeconfig } = await control.addCluster(name, labels);
      const remote = Api.connect(kubeconfig);
      await remote.apply(namespaceNamed(id));
      return {
        name,
        server,
        api: remote,
        destination: { server, namespace: id },
        /** How `ready`, `expectOrder` and the like name a Deployment in this cluster. */
        workload: (deploymentName: string) => `${name}/${deploymentName}`,
        stop: () => control.stop(`apiserver-${name}`, 'SIGKILL'),
        start: () => control.start(`apiserver-${name}`),
      };
    },
  };
}
