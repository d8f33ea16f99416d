import { isDeepStrictEqual } from 'node:util';
import { admit } from '../../../webhook/admission/admit.js';
import { applyEdits } from '../../../webhook/admission/edits.js';
import type { Application } from '../../../webhook/argo/application.js';

export const CONTROLLER = 'system:serviceaccount:argocd:wavegate';

export interface Author {
  readonly user: string;
  readonly manager?: string;
}

const json = <T>(value: T): T => JSON.parse(JSON.stringify(value)) as T;

/** A stand-in for the API server. It calls the real `admit` on every write, and skips writes that change nothing. */
export class ApiServer {
  readonly objects = new Map<string, Application>();
  /** Every stored version, in order. */
  readonly log: Application[] = [];

  constructor(private readonly now: () => number) {}

  get(name: string): Application {
    const object = this.objects.get(name);
    if (!object) throw new Error(`${name} does not exist`);
    return object;
  }

  write(written: Application, { user, manager }: Author): 'stored' | 'unchanged' | 'refused' {
    const { name } = written.metadata;
    const live = this.objects.get(name);
    const object = json(written);
    const response = admit(
      {
        uid: 'review',
        kind: { group: 'argoproj.io', kind: 'Application' },
        operation: live ? 'UPDATE' : 'CREATE',
        userInfo: { username: user },
        options: { fieldManager: manager },
        object,
        oldObject: live,
      },
      { controllerUser: CONTROLLER },
    );
    if (!response.allowed) return 'refused';
    const edits = (response.patch ?? []).map((step) => ({ ...step, path: step.path.split('/').slice(1) }));
    const admitted = json(applyEdits(object, edits));
    if (isDeepStrictEqual(admitted, live)) return 'unchanged';
    const creationTimestamp = live?.metadata.creationTimestamp ?? secondsOf(this.now());
    const resourceVersion = String(this.log.length + 1);
    const stored = { ...admitted, metadata: { ...admitted.metadata, resourceVersion, creationTimestamp } };
    this.objects.set(name, stored);
    this.log.push(stored);
    return 'stored';
  }
}

/** Kubernetes' times are whole seconds. */
export const secondsOf = (time: number): string => new Date(Math.floor(time / 1000) * 1000).toISOString();
