import { HOLD_ANNOTATION, REQUEST_ANNOTATION, ROLLOUT_LABEL } from '../../../api/names.js';
import { admit } from '../../../webhook/admission/admit.js';
import { applyEdits, type Edit } from '../../../webhook/admission/edits.js';
import { activeParts, readRecord, withParts } from '../../../webhook/admission/record.js';
import type { Request } from '../../../webhook/admission/request.js';
import { annotate, type Application, type Spec } from '../../../webhook/argo/application.js';

export const CONTROLLER = 'system:serviceaccount:argocd:wavegate';
export const SET = 'system:serviceaccount:argocd:argocd-applicationset-controller';
export const PARENT = 'system:serviceaccount:argocd:argocd-application-controller';

/** A write's sender: a field manager, or the account of one of Argo CD's controllers. */
export type Sender = string;

const overTheWire = <T>(value: T): T => JSON.parse(JSON.stringify(value)) as T;

/** One member behind `admit`. A stand-in for the API server that applies the patch and tracks no field ownership. */
export class StoredMember {
  app: Application;

  constructor(spec: object) {
    const labels = { [ROLLOUT_LABEL]: 'web' };
    this.app = overTheWire({
      metadata: { name: 'a', namespace: 'argocd', uid: 'u1', resourceVersion: '1', labels },
      spec,
    });
  }

  /** The spec that a release would make live. */
  get wanted(): Spec {
    return withParts(this.app.spec, activeParts(readRecord(this.app).record));
  }

  get annotation(): string | undefined {
    return this.app.metadata.annotations?.[HOLD_ANNOTATION];
  }

  /** Throws the message of a refusal. */
  write(sender: Sender, written: Application) {
    const isAccount = sender.startsWith('system:');
    const request = overTheWire({
      uid: 'r1',
      kind: { group: 'argoproj.io', kind: 'Application' },
      operation: 'UPDATE' as const,
      userInfo: { username: isAccount ? sender : 'admin' },
      options: { fieldManager: isAccount ? undefined : sender },
      object: written,
      oldObject: this.app,
    });
    const response = overTheWire(admit(request, { controllerUser: CONTROLLER }));
    if (!response.allowed) throw new Error(response.message);
    const edits = (response.patch ?? []).map((step) => ({ ...step, path: step.path.split('/').slice(1) }));
    this.app = applyEdits(request.object, edits);
    return response;
  }

  /** Sends a whole spec and drops the hold annotation, as declarative writers do. */
  declare(sender: Sender, spec: object) {
    return this.write(sender, annotate({ ...this.app, spec }, { [HOLD_ANNOTATION]: undefined }));
  }

  /** Changes fields of the live spec. */
  edit(sender: Sender, ...edits: Edit[]) {
    return this.write(sender, { ...this.app, spec: applyEdits(this.app.spec, edits) });
  }

  ask(request: Request, sender = CONTROLLER) {
    return this.write(sender, annotate(this.app, { [REQUEST_ANNOTATION]: JSON.stringify(request) }));
  }

  release(): Spec {
    this.ask({ action: 'release', vetted: true });
    return this.app.spec;
  }
}

/** An edit to a dotted path, in which digits index a list. */
export function at(path: string, value?: unknown): Edit {
  return { path: path.split('.').map((key) => (/^\d+$/.test(key) ? Number(key) : key)), value };
}
