import { HOLD_ANNOTATION, PARENT_MANAGER } from '../../api/names.js';
import type { Application } from '../argo/application.js';
import { atomOf, valueAt, type Path } from './edits.js';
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

/** Whether the writer of this name is Argo CD syncing a parent. */
export const isParent = (name: string): boolean => name.endsWith('application-controller') || name === PARENT_MANAGER;

export const isSet = (user = ''): boolean => user.endsWith('applicationset-controller');

export function writerOf(request: AdmissionRequest, live: Application, next: Application): Writer {
  const user = request.userInfo.username ?? '';
  const manager = request.options?.fieldManager;
  const byOwner = OWNER_ACCOUNT.test(user);
  const serverSide = isServerSideApply(live, next, manager);
  // To remove what it takes for the only annotation, `refresh`, Argo CD's status patch removes them all.
  const patchesStatus = isParent(user) && !manager && !!(request.object as Application).status?.reconciledAt;
  const dropsHold = next.metadata.annotations?.[HOLD_ANNOTATION] === undefined && !patchesStatus;
  const reapplied = lastAppliedOf(next) !== undefined && lastAppliedOf(next) !== lastAppliedOf(live);
  // A parent that is told to leave annotations as they are sends the hold annotation back with each sync.
  const syncs = (isParent(user) || manager === PARENT_MANAGER) && reapplied;
  const helm = !!manager?.includes('helm');
  const applied = dropsHold && reapplied ? appliedSpec(lastAppliedOf(next)) : undefined;
  return {
    // A parent keeps its part when it changes how it applies, and so does kubectl.
    name: byOwner || !manager ? user : KUBECTL_DECLARATIVE.has(manager) ? 'kubectl' : manager,
    byOwner,
    declarative: serverSide || dropsHold || syncs || helm,
    blind: helm && !serverSide && !dropsHold,
    declares(path) {
      // An owner told to ignore a field sends its live value, which must not undo an image updater's held edit.
      if (byOwner) return false;
      if (serverSide) return appliesField(next, manager, path);
      if (dropsHold && (helm || manager === 'kubectl-replace')) return true;
      return valueAt(applied, atomOf(path)) !== undefined;
    },
  };
}
