import {
  COMMAND_PREFIX,
  GROUP,
  HOLD_ANNOTATION,
  LAST_APPLIED,
  PARENT_MANAGER,
  REQUEST_ANNOTATION,
  ROLLBACK_INFO,
  ROLLOUT_LABEL,
  VERSION,
} from '../../api/names.js';
import { SAME_SPEC } from './same-spec-cel.js';

// Every status write is an update of an Application. These conditions keep all of them away from the webhook, and
// decide what goes on working while it is down.

const annotation = (object: string, key: string) => `${object}.metadata.?annotations[?'${key}']`;
const isMember = (object: string) => `${object}.metadata.?labels[?'${ROLLOUT_LABEL}'].hasValue()`;
const revisions = (sync: string) => `[dyn(${sync}.?revision.orValue('')),dyn(${sync}.?revisions.orValue([]))]`;
const appliers = (object: string) =>
  `${object}.metadata.?managedFields.orValue([]).filter(e,e.operation=='Apply')` +
  `.map(e,e.?fieldsV1[?'f:metadata'][?'f:annotations'][?'f:${HOLD_ANNOTATION}'].hasValue())`;
const any = (...conditions: string[]) => `(${conditions.join('||')})`;
const all = (...conditions: string[]) => `(${conditions.join('&&')})`;

const OPERATION = 'object.?operation.?sync';
const LAST = 'oldObject.?status.?operationState';
const REPORTED = 'oldObject.?status.?sync';
const isAutomated = (operation: string) => `${operation}.?initiatedBy.?automated.orValue(false)`;

const STARTS_OPERATION = all(
  'has(object.operation)',
  any(
    '!has(oldObject.operation)',
    `${revisions(OPERATION)}!=${revisions('oldObject.?operation.?sync')}`,
    `${isAutomated('object.operation')}!=${isAutomated('oldObject.operation')}`,
  ),
);

const ROLLED_BACK = `${LAST}.?operation.?info.orValue([]).exists(i,i.name=='${ROLLBACK_INFO}')`;
/** Argo CD's times are all in UTC, so they sort as text. */
const COMPARED_SINCE = `oldObject.?status.?reconciledAt.orValue('')>${LAST}.?finishedAt.orValue('never')`;

/** The plain cases of the webhook's own test that a sync brings no new commit. */
const BRINGS_NO_COMMIT = all(
  `${revisions(OPERATION)}!=[dyn(''),dyn([])]`,
  '!object.operation.?retry.?refresh.orValue(false)',
  any(
    all(
      `${REPORTED}.?status.orValue('')=='Synced'`,
      `${revisions(OPERATION)}==${revisions(REPORTED)}`,
      any(`!${ROLLED_BACK}`, COMPARED_SINCE),
    ),
    all(
      `${revisions(OPERATION)}==${revisions(`${LAST}.?syncResult`)}`,
      `!${LAST}.?operation.?sync.?dryRun.orValue(false)`,
      any(
        // Argo CD merges a sync started with kubectl into the last one's state, which leaves it marked as automated.
        all(isAutomated(`${LAST}.?operation`), `!${LAST}.?operation.?initiatedBy.?username.hasValue()`),
        `!${LAST}.?operation.?sync.?resources.hasValue()`,
      ),
      `!${ROLLED_BACK}`,
    ),
  ),
);

const MANAGER = "dyn(request.options).?fieldManager.orValue('')";

/**
 * An apply that takes a held change back may show only in its bookkeeping. Helm 3's does not show at all, nor does the
 * server-side one of a parent that keeps its children's annotations.
 */
const MAY_REVERT = all(
  `${annotation('oldObject', HOLD_ANNOTATION)}.hasValue()`,
  any(
    `${appliers('object')}!=${appliers('oldObject')}`,
    `${MANAGER}.contains('helm')`,
    `${MANAGER}=='${PARENT_MANAGER}'`,
    `${annotation('object', LAST_APPLIED)}!=${annotation('oldObject', LAST_APPLIED)}`,
  ),
);

const GATED_CREATE = any(
  `${annotation('object', HOLD_ANNOTATION)}.hasValue()`,
  'has(object.operation)',
  'has(object.spec.sourceHydrator)',
);

const GATED_UPDATE = any(
  `${isMember('object')}!=${isMember('oldObject')}`,
  `${annotation('object', HOLD_ANNOTATION)}!=${annotation('oldObject', HOLD_ANNOTATION)}`,
  `${annotation('object', REQUEST_ANNOTATION)}!=${annotation('oldObject', REQUEST_ANNOTATION)}`,
  all(STARTS_OPERATION, isAutomated('object.operation'), `!${BRINGS_NO_COMMIT}`),
  MAY_REVERT,
  `!${SAME_SPEC}`,
);

/** Writes that must not land unless the webhook has seen them. */
const GATED = `(oldObject==null?${GATED_CREATE}:${GATED_UPDATE})`;

/** Writes that pass in any case, but that the webhook reports or adds to. */
const OBSERVED = all(
  'oldObject!=null',
  any(
    all(STARTS_OPERATION, any(`!${isAutomated('object.operation')}`, 'has(object.spec.revisionHistoryLimit)')),
    'has(oldObject.status)&&!has(object.status)',
  ),
  `!${GATED_UPDATE}`,
);

const newCommand = (test: string) =>
  `has(object.metadata.annotations)&&object.metadata.annotations.exists(k,k.startsWith('${COMMAND_PREFIX}')&&` +
  `(oldObject==null||oldObject.metadata.?annotations[?k].orValue('')!=object.metadata.annotations[k]&&${test}))`;
const IS_PAUSE = `object.metadata.annotations[k]=='${JSON.stringify({ verb: 'pause' })}'`;

function rule(name: string, failurePolicy: 'Fail' | 'Ignore', operations: string[], expression?: string) {
  return (target: { group: string; version: string; resource: string }) => ({
    name: `${name}.${GROUP}`,
    failurePolicy,
    rules: [{ apiGroups: [target.group], apiVersions: [target.version], resources: [target.resource], operations }],
    matchConditions: [{ name, expression: ['!request.dryRun', ...(expression ? [expression] : [])].join('&&') }],
  });
}

/** Which writes the API server sends to the webhook, and which of them it refuses when the webhook does not answer. */
export function webhookRules() {
  const members = { group: 'argoproj.io', version: 'v1alpha1', resource: 'applications' };
  const rollouts = { group: GROUP, version: VERSION, resource: 'waverollouts' };
  const objectSelector = { matchExpressions: [{ key: ROLLOUT_LABEL, operator: 'Exists' }] };
  return [
    // No write matches both of these two. The second changes what its conditions test, so it must come last.
    { ...rule('observe', 'Ignore', ['UPDATE'], OBSERVED)(members), objectSelector },
    { ...rule('gate', 'Fail', ['CREATE', 'UPDATE'], GATED)(members), objectSelector },
    // Ordered deletion must never keep a namespace from being deleted.
    { ...rule('delete', 'Ignore', ['DELETE'])(members), objectSelector },
    rule('delete-rollout', 'Ignore', ['DELETE'])(rollouts),
    // A pause is safe unsigned, so it can be given while the webhook is down.
    rule('pause', 'Ignore', ['UPDATE'], newCommand(IS_PAUSE))(rollouts),
    rule('steer', 'Fail', ['CREATE', 'UPDATE'], newCommand(`!(${IS_PAUSE})`))(rollouts),
  ];
}
