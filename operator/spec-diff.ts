import { structuredPatch } from 'diff';
import { stringify } from 'yaml';
import { diff, valueAt } from '../webhook/admission/edits.js';
import type { Spec } from '../webhook/argo/application.js';
import { canonical } from '../webhook/argo/spec.js';

const CONTEXT = 3;
/** Beyond this, finding the smallest diff takes seconds and it reads no better than a replacement. */
const MAX_EDIT_LENGTH = 2000;

function hunks(from: string, to: string) {
  const patch = structuredPatch('', '', from, to, '', '', { context: CONTEXT, maxEditLength: MAX_EDIT_LENGTH });
  if (patch) return patch.hunks;
  const [before, after] = [from.replace(/\n$/, '').split('\n'), to.replace(/\n$/, '').split('\n')];
  const lines = [...before.map((line) => `-${line}`), ...after.map((line) => `+${line}`)];
  return [{ oldStart: 1, oldLines: before.length, newStart: 1, newLines: after.length, lines }];
}

/** The hunks of a unified diff of two specs as YAML, without the empty fields that mean nothing to Argo CD. */
export function unifiedDiff(from: Spec, to: Spec): string[] {
  const yaml = (spec: Spec) =>
    stringify({ spec: canonical(spec) }, { schema: 'yaml-1.1', lineWidth: 0, aliasDuplicateObjects: false });
  return hunks(yaml(from), yaml(to)).flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
    `@@ -${oldStart},${oldLines} +${newStart},${newLines} @@`,
    ...lines,
  ]);
}

const isLong = (value: unknown): value is string => typeof value === 'string' && value.includes('\n');

/** Equal for two changes that do the same to the same fields, whatever else their specs hold. Cheaper than the diff. */
export function changeKey(from: Spec, to: Spec): unknown[] {
  const before = canonical(from);
  return diff(before, canonical(to)).map(({ path, value }) => {
    const old = valueAt(before, path);
    return {
      path,
      change: isLong(old) && isLong(value) ? hunks(old, value).map(({ lines }) => lines) : { old, value },
    };
  });
}
