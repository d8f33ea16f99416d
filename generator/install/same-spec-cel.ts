import { PRESENCE_FIELDS, RENDERER_FIELDS, VERBATIM_FIELDS } from '../../api/spec-equality.js';

/** Reaches `sources[0].kustomize.patches[0].target.kind`, the deepest field that Argo CD defines. */
const DEPTH = 7;
/** CEL before Kubernetes 1.32 cannot count, so indices are written out. A longer list must be exactly equal. */
const INDICES = JSON.stringify([...Array(200).keys()]);

const list = (names: readonly string[]) => `[${names.map((name) => `'${name}'`).join(',')}]`;
const isMap = (value: string) => `type(${value})==map`;
const isList = (value: string) => `type(${value})==list`;
const length = (value: string) => `(${isList(value)}?size(${value}):0)`;
const fieldsOf = (value: string) => `(${isMap(value)}?${value}.map(f,dyn(f)):[])`;
const hasNoOwnValue = (value: string) =>
  `(${isMap(value)}||${isList(value)}||${value} in [dyn(null),dyn(false),dyn(''),dyn(0)])`;
const childOf = (value: string, key: string) =>
  `(${isList(value)}||${isMap(value)}&&${key} in ${value}?${value}[${key}]:dyn(null))`;

function same(old: string, next: string, depth: number): string {
  const [key, pair] = [`k${depth}`, `p${depth}`];
  const [before, after] = [`${pair}[0]`, `${pair}[1]`];
  const keys =
    `(${isList(old)}?indices.filter(i,i<size(${old})).map(i,dyn(i)):` +
    `${fieldsOf(old)}+${fieldsOf(next)}.filter(f,!(${isMap(old)}&&f in ${old})))`;
  const switchedOff = `${key}=='automated'&&(${after}==null||has(${after}.enabled)&&${after}.enabled==false)`;
  const renderer = depth === DEPTH - 2 ? `||k${DEPTH}=='sources'&&${key} in ${list(RENDERER_FIELDS)}` : '';
  const deeper =
    `(!(${key} in ${list(PRESENCE_FIELDS)}${renderer})||${before}!=null&&${after}!=null)&&` +
    `(${key} in ${list(VERBATIM_FIELDS)}?${pair}.all(v,v==null||size(v)==0):${depth > 1 ? same(before, after, depth - 1) : 'false'})`;
  return (
    `${hasNoOwnValue(old)}&&${hasNoOwnValue(next)}&&${length(old)}==${length(next)}&&${length(old)}<=size(indices)&&` +
    `${keys}.all(${key},[[${childOf(old, key)},${childOf(next, key)}]].all(${pair},` +
    `${before}==${after}||${depth === DEPTH - 1 ? `${switchedOff}||` : ''}${deeper}))`
  );
}

/**
 * A CEL expression: the write leaves the spec as it is, but for empty fields and for leaving auto-sync off. It lets
 * a manual sync through while the webhook is down, although Argo CD drops `recurse: false` in the same write.
 * Where it cannot tell, it says no, and the webhook decides.
 */
export const SAME_SPEC = `(object.spec==oldObject.spec||[${INDICES}].all(indices,${same('oldObject.spec', 'object.spec', DEPTH)}))`;
