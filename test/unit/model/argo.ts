import { isDeepStrictEqual } from 'node:util';
import {
  annotate,
  REFRESH_ANNOTATION,
  type Application,
  type Source,
  type Status,
} from '../../../webhook/argo/application.js';
import { secondsOf, type ApiServer } from './api-server.js';
import type { History } from './history.js';

const ARGO = { user: 'system:serviceaccount:argocd:argocd-application-controller' };

/** What a member's workload is made of: a value from its spec, one from an image updater, and one from Git. */
export interface Manifests {
  readonly spec: number;
  readonly edit: number;
  readonly git: number;
}

export interface Workload extends Manifests {
  health: 'Progressing' | 'Healthy' | 'Degraded';
}

export interface Values {
  readonly spec: number;
  readonly edit?: number;
}

export const valuesOf = (source: Source | undefined): Values =>
  (source as { helm: { valuesObject: Values } }).helm.valuesObject;

const isRetrying = ({ status }: Application) =>
  status?.operationState?.phase === 'Running' && !!status.operationState.retryCount;

export interface Observer {
  received(name: string, workload: Workload, how: { revision: number; rollback: boolean }): void;
  becameHealthy(name: string, workload: Workload): void;
}

/** A stand-in for Argo CD and the kubelet, in steps small enough that a status can be written late. */
export class Argo {
  readonly workloads = new Map<string, Workload>();
  /** `member revision` pairs that cannot be applied. A sync of one retries until it is ended. */
  readonly unappliable = new Set<string>();
  /** Comparisons that have been made and not yet written. */
  readonly #comparing = new Map<string, { app: Application; status: Status }>();
  /** The repo server's cached resolution of the branch. */
  #cached = 0;
  /** The members whose live resources have changed since they were compared. */
  readonly #dirty = new Set<string>();

  constructor(
    private readonly api: ApiServer,
    private readonly git: History,
    private readonly now: () => number,
    private readonly observer: Observer,
  ) {}

  /** The steps that Argo CD and the kubelet could take now. */
  steps(): (() => void)[] {
    return [...this.api.objects].flatMap(([name, app]) => {
      const changed = !isDeepStrictEqual(app.spec.source, app.status?.sync?.comparedTo?.source);
      const forced = changed || REFRESH_ANNOTATION in (app.metadata.annotations ?? {});
      return [
        ...(this.#comparing.has(name)
          ? [() => this.#persist(name)]
          : forced || this.#dirty.has(name)
            ? [() => this.compare(name, forced)]
            : []),
        ...(app.operation && !isRetrying(app) ? [() => this.#operate(app)] : []),
        ...(this.workloads.get(name)?.health === 'Progressing' ? [() => this.#start(name)] : []),
      ];
    });
  }

  compare(name: string, resolve: boolean): void {
    const app = this.api.objects.get(name);
    if (!app || this.#comparing.has(name)) return;
    this.#dirty.delete(name);
    if (resolve) this.#cached = this.git.states.length - 1;
    const { source, destination } = app.spec;
    const status = this.#matches(name, source, this.#cached) ? 'Synced' : 'OutOfSync';
    const health = this.workloads.get(name)?.health ?? 'Missing';
    const at = secondsOf(this.now());
    this.#comparing.set(name, {
      app,
      status: {
        sync: { status, revision: `r${this.#cached}`, comparedTo: { source, destination } },
        health: health === app.status?.health?.status ? app.status.health : { status: health, lastTransitionTime: at },
        resources: [{ kind: 'Deployment', name, status }],
        reconciledAt: at,
      },
    });
  }

  #render(name: string, source: Source | undefined, revision: number): Manifests {
    const { spec, edit = 0 } = valuesOf(source);
    return { spec, edit, git: this.git.states[revision]?.versions[name] ?? 0 };
  }

  #matches(name: string, source: Source | undefined, revision: number): boolean {
    const workload = this.workloads.get(name);
    return isDeepStrictEqual({ ...this.#render(name, source, revision), health: workload?.health }, workload);
  }

  #persist(name: string): void {
    const { app, status } = this.#comparing.get(name)!;
    this.#comparing.delete(name);
    let live = this.api.get(name);
    if (status.sync?.status === 'OutOfSync' && !app.operation && !live.operation) {
      const operation = {
        sync: { source: app.spec.source, revision: status.sync.revision },
        initiatedBy: { automated: true },
      };
      this.api.write({ ...live, operation, status: { ...live.status, operationState: undefined } }, ARGO);
      live = this.api.get(name);
    }
    const answered =
      REFRESH_ANNOTATION in (app.metadata.annotations ?? {})
        ? annotate(live, { [REFRESH_ANNOTATION]: undefined })
        : live;
    this.api.write({ ...answered, status: { ...live.status, ...status } }, ARGO);
  }

  #operate(app: Application): void {
    const {
      operation,
      status = {},
      metadata: { name },
    } = app;
    const { source, revision = '', dryRun } = operation?.sync ?? {};
    const at = secondsOf(this.now());
    const state = status.operationState;
    if (!state) {
      this.api.write(
        { ...app, status: { ...status, operationState: { operation, phase: 'Running', startedAt: at } } },
        ARGO,
      );
      return;
    }
    if (state.phase === 'Running' && !dryRun && this.unappliable.has(`${name} ${revision}`)) {
      this.api.write({ ...app, status: { ...status, operationState: { ...state, retryCount: 1 } } }, ARGO);
      return;
    }
    const index = Number(revision.slice(1));
    const differs = !this.#matches(name, source, index);
    const applies = state.phase === 'Running' && !dryRun;
    if (applies && differs) {
      const workload: Workload = { ...this.#render(name, source, index), health: 'Progressing' };
      const rollback = !!operation?.info?.some((info) => info.name.endsWith('/rollback'));
      this.observer.received(name, workload, { revision: index, rollback });
      this.workloads.set(name, workload);
    }
    const syncResult = { source, revision, resources: differs ? [{ kind: 'Deployment', name, status: 'Synced' }] : [] };
    const phase = state.phase === 'Running' ? 'Succeeded' : 'Failed';
    const history = [
      ...(status.history ?? []),
      ...(applies ? [{ source, revision, deployStartedAt: state.startedAt }] : []),
    ];
    const operationState = { ...state, phase, finishedAt: at, syncResult };
    this.api.write({ ...app, operation: undefined, status: { ...status, history, operationState } }, ARGO);
    this.#dirty.add(name);
  }

  #start(name: string): void {
    const workload = this.workloads.get(name)!;
    workload.health = workload.spec < 0 || workload.git < 0 ? 'Degraded' : 'Healthy';
    if (workload.health === 'Healthy') this.observer.becameHealthy(name, workload);
    this.#dirty.add(name);
  }
}
