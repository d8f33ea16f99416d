import { isDeepStrictEqual } from 'node:util';
import { applyEdits, valueAt } from './edits.js';
import { admitMemberWrite } from './member-write.js';
import { Refusal } from './refusal.js';
import type { AdmissionRequest, AdmissionResponse, PatchOperation } from './review.js';
import { signCommands } from './rollout-write.js';

export interface AdmissionConfig {
  /** The user name under which the controller writes. Only it may ask for a release. */
  readonly controllerUser: string;
}

const ANNOTATIONS = ['metadata', 'annotations'];
/** All that the webhook ever changes. Each is replaced whole, so no key of a user's has to be escaped in a path. */
const SECTIONS = [['spec'], ['operation'], ['status'], ANNOTATIONS, ['metadata', 'managedFields']];

function patchBetween(written: unknown, stored: unknown): PatchOperation[] {
  return SECTIONS.flatMap((section): PatchOperation[] => {
    const [path, value] = [`/${section.join('/')}`, valueAt(stored, section)];
    if (isDeepStrictEqual(value, valueAt(written, section))) return [];
    return [value === undefined ? { op: 'remove', path } : { op: 'add', path, value }];
  });
}

/**
 * Holds every gated change, and admits one when the controller asks. It decides nothing about order, and depends on
 * nothing but the request, so any replica can answer.
 */
export function admit(request: AdmissionRequest, config: AdmissionConfig): AdmissionResponse {
  if (request.dryRun || !request.object) return { allowed: true, outcome: 'passed' };
  try {
    if (request.kind.kind === 'WaveRollout') {
      const signed = applyEdits(request.object, [{ path: ANNOTATIONS, value: signCommands(request) }]);
      return { allowed: true, outcome: 'passed', patch: patchBetween(request.object, signed) };
    }
    const { app, ...verdict } = admitMemberWrite(request, request.userInfo.username === config.controllerUser);
    return { allowed: true, ...verdict, patch: patchBetween(request.object, app) };
  } catch (error) {
    if (error instanceof Refusal) return { allowed: false, outcome: 'refused', message: error.message };
    throw error;
  }
}
