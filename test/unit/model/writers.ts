import { HOLD_ANNOTATION, LAST_APPLIED, ROLLOUT_LABEL, WAVE_LABEL } from '../../../api/names.js';
import { applyEdits } from '../../../webhook/admission/edits.js';
import { annotate, REFRESH_ANNOTATION, type Application, type FieldSet } from '../../../webhook/argo/application.js';
import { isObject } from '../../../webhook/argo/spec.js';
import type { ApiServer } from './api-server.js';
import { valuesOf } from './argo.js';

const VALUES = ['spec', 'source', 'helm', 'valuesObject'];
const SET = { user: 'system:serviceaccount:argocd:argocd-applicationset-controller' };
const PARENT = { user: 'system:serviceaccount:argocd:argocd-application-controller', manager: 'argocd-controller' };

/** What a writer wants a member to be. Odd versions have a field that even ones lack, so removals are tested too. */
export function manifest(name: string, wave: string, version: number): Application {
  const valuesObject = { spec: version, ...(version % 2 !== 0 && { [`only${version}`]: true }) };
  const source = { repoURL: 'https://git.example/fleet', path: 'app', targetRevision: 'main', helm: { valuesObject } };
  return {
    metadata: {
      name,
      namespace: 'argocd',
      uid: name,
      resourceVersion: '',
      labels: { [ROLLOUT_LABEL]: 'fleet', [WAVE_LABEL]: wave },
    },
    spec: {
      project: 'default',
      source,
      destination: { name },
      syncPolicy: { automated: { selfHeal: true }, retry: { limit: -1, refresh: true } },
    },
  };
}

/** Sets what is wanted, and removes what was applied before and is wanted no more. */
function threeWay(applied: unknown, wanted: unknown, live: unknown): unknown {
  if (!isObject(live) || !isObject(wanted ?? applied)) return wanted;
  const [before, after] = [applied, wanted].map((side) => (isObject(side) ? side : {}));
  const keys = new Set([live, after].flatMap((side) => Object.keys(side ?? {})));
  const fields = [...keys].map((key) => [
    key,
    key in before! || key in after! ? threeWay(before?.[key], after?.[key], live[key]) : live[key],
  ]);
  return Object.fromEntries(fields.filter(([, value]) => value !== undefined));
}

const declared = ({ spec, metadata: { name } }: Application) => ({ metadata: { name, annotations: {} }, spec });

function clientSide(wanted: Application, live: Application): Application {
  const applied: unknown = JSON.parse(live.metadata.annotations?.[LAST_APPLIED] ?? '{}');
  return annotate(threeWay(applied, declared(wanted), live) as Application, {
    [LAST_APPLIED]: JSON.stringify(declared(wanted)),
  });
}

const toFields = (value: unknown): FieldSet =>
  Object.fromEntries(Object.entries(isObject(value) ? value : {}).map(([key, field]) => [`f:${key}`, toFields(field)]));
const fromFields = (fields: FieldSet): unknown =>
  Object.fromEntries(Object.entries(fields).map(([key, field]) => [key.slice(2), fromFields(field)]));

function serverSide(manager: string, wanted: Application, live: Application): Application {
  const owned = live.metadata.managedFields?.find((entry) => entry.manager === manager)?.fieldsV1 ?? {};
  const merged = threeWay(fromFields(owned), declared(wanted), live) as Application;
  return applyEdits(merged, [
    {
      path: ['metadata', 'managedFields'],
      value: [{ manager, operation: 'Apply', fieldsV1: toFields(declared(wanted)) }],
    },
  ]);
}

/** The whole spec and no annotations but Argo CD's own. The image updater's field is ignored, and so keeps its live value. */
function overwritten(wanted: Application, live: Application): Application {
  const refresh = live.metadata.annotations?.[REFRESH_ANNOTATION];
  const bare = { ...live, spec: wanted.spec, metadata: { ...live.metadata, annotations: undefined } };
  return applyEdits(annotate(bare, { [REFRESH_ANNOTATION]: refresh }), [
    { path: [...VALUES, 'edit'], value: valuesOf(live.spec.source).edit },
  ]);
}

/** Stand-ins for the declarative writers. An owner can be asked whether it has finished, and sends its change again. */
export const WRITERS = {
  applicationSet: { author: SET, owner: true, merge: overwritten },
  parent: { author: PARENT, owner: true, merge: clientSide },
  parentServerSide: { author: PARENT, owner: true, merge: serverSide.bind(null, PARENT.manager) },
  parentReplace: {
    author: PARENT,
    owner: true,
    merge: (wanted: Application, live: Application) => ({
      ...overwritten(wanted, live),
      status: undefined,
      operation: undefined,
    }),
  },
  kubectl: { author: { user: 'someone', manager: 'kubectl-client-side-apply' }, owner: false, merge: clientSide },
  helm4: { author: { user: 'someone', manager: 'helm' }, owner: false, merge: serverSide.bind(null, 'helm') },
};

export type WriterName = keyof typeof WRITERS;

export function declare(api: ApiServer, writer: WriterName, wanted: Application): void {
  const { author, merge } = WRITERS[writer];
  const result = api.write(merge(wanted, api.objects.get(wanted.metadata.name) ?? wanted), author);
  if (result === 'refused') throw new Error(`${writer}'s write was refused`);
}

/** An image updater's edit, which keeps whatever annotations the member has. */
export function edit(api: ApiServer, name: string, value: number): void {
  const written = applyEdits(api.get(name), [{ path: [...VALUES, 'edit'], value }]);
  if (api.write(written, { user: 'updater', manager: 'image-updater' }) === 'refused')
    throw new Error('the edit was refused');
}

export const isHolding = (app: Application): boolean => HOLD_ANNOTATION in (app.metadata.annotations ?? {});
