import { ARGO_API_VERSION, HOLD_ANNOTATION, LAST_APPLIED } from '../../api/names.js';
import type { Application } from '../argo/application.js';
import { isObject } from '../argo/spec.js';
import { applyEdits, valueAt } from './edits.js';

// A client-side apply removes what its last-applied annotation has and its file does not. So while a spec is held, the
// annotation must describe the live spec, or a removal is lost; and it must list the hold annotation, so that a revert
// shows.

const HOLD_PATH = ['metadata', 'annotations', HOLD_ANNOTATION];

export const lastAppliedOf = (app: Application): string | undefined => app.metadata.annotations?.[LAST_APPLIED];

function parse(text: string | undefined): Record<string, unknown> {
  try {
    const parsed: unknown = JSON.parse(text ?? '{}');
    return isObject(parsed) ? parsed : {};
  } catch {
    return {};
  }
}

export const appliedSpec = (text: string | undefined): unknown => parse(text).spec;

/** The annotation without the hold record, which a saved copy of a held member would bring along. */
export function withoutHold(text: string | undefined): string | undefined {
  const applied = parse(text);
  return valueAt(applied, HOLD_PATH) === undefined ? text : JSON.stringify(applyEdits(applied, [{ path: HOLD_PATH }]));
}

/** The annotation to keep while a change is held: the writer's, but for the spec, which comes from `live`. */
export function standIn(app: Application, wanted: string | undefined, live: string | undefined): string {
  const { name, namespace } = app.metadata;
  const stub = { apiVersion: ARGO_API_VERSION, kind: 'Application', metadata: { name, namespace } };
  const edits = [
    { path: ['spec'], value: appliedSpec(live) },
    { path: HOLD_PATH, value: '' },
  ];
  return JSON.stringify(applyEdits({ ...stub, ...parse(wanted) }, edits));
}
