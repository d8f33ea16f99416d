import { GROUP, ROLLOUT_LABEL, WAVE_LABEL } from '../../api/names.js';
import { error, warning, type Finding, type Path } from './finding.js';
import { template, type RollingSyncSet, type Template } from './rolling-sync.js';

/**
 * The switch is safe because the ApplicationSet controller gives a member its rollout label and its auto-sync in one
 * write. This finds whatever could part the two, or switch on a prune that was off.
 */
export function hazards(set: RollingSyncSet): Finding[] {
  return [...updatePolicy(set), ...ignoredFields(set), ...templates(set), ...templatePatch(set)];
}

export const autoSyncDisabled = ({ spec }: Template) => spec?.syncPolicy?.automated?.enabled === false;

function updatePolicy({ spec }: RollingSyncSet): Finding[] {
  const policy = spec.syncPolicy?.applicationsSync;
  if (policy !== 'create-only' && policy !== 'create-delete') return [];
  const message = `under ${policy} the existing Applications would never join the rollout: use create-update or sync`;
  return [error(['spec', 'syncPolicy', 'applicationsSync'], message)];
}

/** Whether ignoring a JSON pointer or jq path also ignores the field. A jq filter is judged by the path before it. */
function covers(expression: string, field: readonly string[]): boolean {
  const segments = expression.startsWith('/')
    ? expression
        .slice(1)
        .split('/')
        .map((segment) => segment.replaceAll('~1', '/'))
    : [...(expression.split(/\||\[\]/)[0] ?? '').matchAll(/"([^"]*)"|\w+/g)].map(([word, quoted]) => quoted ?? word);
  return segments.every((segment, index) => segment === field[index]);
}

function ignoredFields({ spec }: RollingSyncSet): Finding[] {
  return (spec.ignoreApplicationDifferences ?? []).flatMap((rule, index) =>
    (['jsonPointers', 'jqPathExpressions'] as const).flatMap((syntax) =>
      (rule[syntax] ?? []).flatMap((expression, position) => {
        const path = ['spec', 'ignoreApplicationDifferences', index, syntax, position];
        if (covers(expression, ['metadata', 'labels', ROLLOUT_LABEL])) {
          const effect = `ignoring ${expression} would switch auto-sync on without the rollout label`;
          return [error(path, `${effect}: ignore single labels by name`)];
        }
        if (!covers(expression, ['spec', 'syncPolicy', 'automated', 'enabled'])) return [];
        const effect = `ignoring ${expression} leaves auto-sync off on the existing Applications`;
        return [warning(path, `${effect}: take this rule out until the switch is done`)];
      }),
    ),
  );
}

/** The templates that generators, at any depth of matrix and merge, lay over the ApplicationSet's own. */
function overrides(value: unknown, path: Path): [Path, Template][] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, child]): [Path, Template][] => {
    if (key === 'elements') return [];
    const at = [...path, Array.isArray(value) ? Number(key) : key];
    const override = key === 'template' ? template.safeParse(child).data : undefined;
    return override ? [[at, override]] : overrides(child, at);
  });
}

function templates({ spec }: RollingSyncSet): Finding[] {
  const laidOver = overrides(spec.generators, ['spec', 'generators']);
  const all: [Path, Template][] = [[['spec', 'template'], spec.template], ...laidOver];
  const labelled = all.flatMap(([path, { metadata }]) =>
    [ROLLOUT_LABEL, WAVE_LABEL]
      .filter((label) => metadata?.labels?.[label] !== undefined)
      .map((label) => error([...path, 'metadata', 'labels', label], `${label} would overrule the steps: remove it`)),
  );
  const disabled = laidOver
    .filter(([, each]) => each.spec?.syncPolicy?.automated && [each, spec.template].some(autoSyncDisabled))
    .map(([path]) => error([...path, 'spec', 'syncPolicy', 'automated'], SPLIT_AUTO_SYNC));
  return [...labelled, ...disabled];
}

const SPLIT_AUTO_SYNC =
  'auto-sync is set here as well as in the template, and one of them can switch it off, so it is unclear which ' +
  'Applications prune: leave it on in both, with prune only where you want it';

/** A patch is a Go template, so it can only be read as text. */
function templatePatch({ spec }: RollingSyncSet): Finding[] {
  const patch = spec.templatePatch ?? '';
  const path = ['spec', 'templatePatch'];
  const findings: Finding[] = [];
  const dropsLabels = /\blabels"?:\s*(null|~)|\$patch/.test(patch);
  if (dropsLabels || patch.includes(`${GROUP}/`)) {
    findings.push(error(path, `the patch can remove or replace the ${GROUP} labels: let it only add other labels`));
  }
  // Each `automated:` with the lines indented under it and the template actions among them.
  const blocks = [...patch.matchAll(/^( *).*\bautomated"?:.*(\n(\1 .*| *\{\{.*|))*/gm)].map(([block]) => block);
  const switchesOff =
    blocks.some((block) => autoSyncDisabled(spec.template) || /\benabled\b|automated"?:\s*(null|~)/.test(block)) ||
    /\bsyncPolicy"?:\s*(null|~)/.test(patch);
  if (switchesOff) findings.push(error(path, SPLIT_AUTO_SYNC));
  return findings;
}
