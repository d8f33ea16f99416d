import { HOLD_ANNOTATION } from '../../api/names.js';
import type { Application } from '../argo/application.js';
import { valueAt, type Path } from './edits.js';
import { appliedSpec, lastAppliedOf } from './last-applied.js';
import { appliesField, isServerSideApply } from './managed-fields.js';
import type { AdmissionRequest } from './review.js';

/** Who sent a write, and how it bears on what is already held. */
export interface Writer {
  /** Names this writer's part of the hold record. */
  readonly name: string;
  readonly byOwner: boolean;
  /** The write is all that this writer wants, and not an edit on top of what it sent before. */
  readonly declarative: boolean;
  /** Helm's client-side mode, which patches from its own last release and never looks at the live object. */
  readonly blind: boolean;
  /** Whether the write sets this field, even to the value that is live, and so overrides others' held edits to it. */
  declares(path: Path): boolean;
}

const OWNER_ACCOUNT = /application(set)?-controller$/;
const KUBECTL_DECLARATIVE = new Set(['kubectl', 'kubectl-client-side-apply']);

export function writerOf(request: AdmissionRequest, live: Application, next: Application): Writer {
  const user = request.userInfo.username ?? '';
  const manager = request.options?.fieldManager;
  const byOwner = OWNER_ACCOUNT.test(user);
  const serverSide = isServerSideApply(live, next, manager);
  const dropsHold = next.metadata.annotations?.[HOLD_ANNOTATION] === undefined;
  const blind = !serverSide && !!manager?.includes('helm');
  return {
    // A parent keeps its part when it changes how it applies, and so does kubectl.
    name: byOwner || !manager ? user : KUBECTL_DECLARATIVE.has(manager) ? 'kubectl' : manager,
    byOwner,
    declarative: serverSide || dropsHold || blind,
    blind,
    declares(path) {
      // An owner told to ignore a field sends its live value, which must not undo an image updater's held edit.
      if (byOwner) return false;
      if (serverSide) return appliesField(next, manager, path);
      if (!dropsHold) return false;
      return manager === 'kubectl-replace' || valueAt(appliedSpec(lastAppliedOf(next)), path) !== undefined;
    },
  };
}
