import type { ApplicationSource, ApplicationSpec } from './argo-types.js';
import { hasParameter } from './parameters.js';
import { toYaml } from './yaml.js';

function hasNull(value: unknown): boolean {
  return value === null || (typeof value === 'object' && Object.values(value).some(hasNull));
}

/**
 * A null tells Helm to remove a chart's default, but a client-side apply drops it from `valuesObject` on the way.
 * Values that hold one are therefore written as text, in `values`.
 */
export function withNullsKept(spec: ApplicationSpec, mistakes: string[]): ApplicationSpec {
  function keep(source: ApplicationSource): ApplicationSource {
    if (!source.helm?.valuesObject) return source;
    const { valuesObject, ...helm } = source.helm;
    if (helm.values) mistakes.push('Argo CD would ignore helm.values beside helm.valuesObject: keep one');
    if (!hasNull(valuesObject)) return source;
    const values = toYaml(valuesObject);
    if (hasParameter(values))
      mistakes.push('helm.valuesObject cannot hold both a null and a parameter: move the parameter to helm.parameters');
    return { ...source, helm: { ...helm, values } };
  }
  const { source, sources } = spec;
  return { ...spec, ...(source && { source: keep(source) }), ...(sources && { sources: sources.map(keep) }) };
}
