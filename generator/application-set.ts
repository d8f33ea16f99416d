import type { Construct } from 'constructs';
import { ROLLOUT_LABEL } from '../api/names.js';
import { applicationSpec, type ApplicationSpecProps, combinationMistakes, hasSource } from './application-spec.js';
import type { ApplicationSetSpec, NestedGenerator } from './argo-types.js';
import { fieldMistakes } from './field-check.js';
import { withNullsKept } from './helm-values.js';
import { fillIn, knownElements, missingParameters } from './known-elements.js';
import { type KnownApplication, Member, type MemberProps } from './member.js';
import { metadataMistakes } from './metadata-check.js';
import { piecesOf } from './parameters.js';
import type { ResourceProps } from './resource.js';
import { writeTemplates } from './templating.js';

/** An Application's props, in whose strings `param()`, `clusterLabel()` and `expression()` may stand. */
export interface ApplicationTemplate extends ApplicationSpecProps {
  readonly metadata: ApplicationSetSpec['template']['metadata'] & { readonly name: string };
}

/** The fields of an ApplicationSet's spec. `rollout` and `wave` apply to the Applications, and may hold parameters. */
export interface ApplicationSetProps extends ResourceProps, MemberProps, Omit<ApplicationSetSpec, 'template'> {
  readonly template: ApplicationTemplate;
  /**
   * `false` selects Argo CD's plain syntax.
   * @default true, with `missingkey=error`
   */
  readonly goTemplate?: boolean;
}

/** An Argo CD ApplicationSet, over any of its generators. */
export class ApplicationSet extends Member {
  readonly #props: Omit<ApplicationSetProps, keyof MemberProps | 'metadata'>;

  constructor(scope: Construct, id: string, { metadata, rollout, wave, ...props }: ApplicationSetProps) {
    super(scope, id, 'ApplicationSet', { rollout, wave }, metadata);
    this.#props = props;
  }

  /** @internal */
  knownApplications(): KnownApplication[] {
    const spec = this.#fullSpec();
    if (fieldMistakes('ApplicationSet', spec).length > 0) return [];
    const { name = '', labels = {} } = spec.template.metadata;
    return spec.generators.flatMap((generator) => {
      // A generator's own template, or a patch, may replace any of this.
      const overridden = spec.templatePatch !== undefined || Object.values(generator).some(hasTemplate);
      return knownElements(generator).map((element) => ({
        name: element.complete && !overridden ? fillIn(name, element) : undefined,
        labels: Object.fromEntries(Object.entries(labels).map(([key, text]) => [key, fillIn(text, element)])),
      }));
    });
  }

  #fullSpec(): ApplicationSetSpec {
    const { goTemplate = true, template, ...others } = this.#props;
    const { metadata, ...spec } = template;
    const labels = { ...metadata?.labels, ...this.memberLabels() };
    return this.resolved({
      goTemplate,
      ...(goTemplate && { goTemplateOptions: ['missingkey=error'] }),
      ...others,
      template: {
        metadata: { ...metadata, ...(Object.keys(labels).length > 0 && { labels }) },
        spec: applicationSpec(spec, this.additions),
      },
    });
  }

  protected renderSpec(mistakes: string[]) {
    const spec = this.#fullSpec();
    const malformed = fieldMistakes('ApplicationSet', spec);
    mistakes.push(...malformed);
    if (malformed.length > 0) return {};

    const template = { ...spec.template, spec: withNullsKept(spec.template.spec, mistakes) };
    const written = writeTemplates({ ...spec, template });
    const found = [...setMistakes(spec), ...combinationMistakes(spec.template.spec), ...elementMistakes(spec)];
    mistakes.push(...new Set(found), ...written.mistakes, ...this.labelMistakes(this.#props.template.metadata?.labels));
    return written.spec;
  }
}

function hasTemplate(config: unknown): boolean {
  return typeof config === 'object' && config !== null && 'template' in config;
}

function listElements(generators: readonly NestedGenerator[]): object[] {
  return generators.flatMap(({ list, matrix, merge }) => [
    ...((list?.elements ?? []) as object[]),
    ...listElements(((matrix ?? merge) as { generators: NestedGenerator[] } | undefined)?.generators ?? []),
  ]);
}

function isPlainElement({ values, ...others }: { values?: object }): boolean {
  return [...Object.values(others), ...Object.values(values ?? {})].every((value) => typeof value === 'string');
}

function setMistakes({ template, strategy, generators, goTemplate, templatePatch }: ApplicationSetSpec): string[] {
  const mistakes = [];
  if (strategy?.type === 'RollingSync' && template.metadata.labels?.[ROLLOUT_LABEL] !== undefined)
    mistakes.push('RollingSync and a WaveRollout would both order these Applications: remove strategy');
  if (templatePatch !== undefined && !goTemplate)
    mistakes.push('templatePatch needs Go templates: remove goTemplate: false');
  if (generators.some(({ matrix }) => matrix && matrix.generators.length !== 2))
    mistakes.push('a matrix takes exactly two generators: nest a second matrix for a third');
  if (!goTemplate && listElements(generators).some((element) => !isPlainElement(element)))
    mistakes.push('the plain syntax takes only strings in an element: quote the others, or remove goTemplate: false');
  const patched =
    templatePatch !== undefined || generators.some((generator) => Object.values(generator).some(hasTemplate));
  if (!patched && !hasSource(template.spec))
    mistakes.push('the template needs something to deploy: give it source or sources');
  if (template.metadata.name === undefined) mistakes.push('the template needs metadata.name');

  // Braces stay text, and in these fields that is never what was meant.
  const { project, destination, source, sources = [] } = template.spec;
  const places = [source, ...sources].flatMap((one) => [one?.repoURL, one?.path, one?.chart, one?.targetRevision]);
  for (const text of [template.metadata.name, project, ...Object.values(destination), ...places]) {
    const braces = text && /\{\{\s*\.?(.*?)\s*\}\}/.exec(text);
    if (braces) mistakes.push(`"${braces[0]}" would stay text: write \${param('${braces[1]}')} for a parameter`);
  }
  return mistakes;
}

/** Checks the metadata of each Application that a list decides, and the fixed parts of the others'. */
function elementMistakes({ template, generators }: ApplicationSetSpec): string[] {
  const whole = JSON.stringify(template);
  return generators.flatMap((generator) =>
    knownElements(generator).flatMap((element) => {
      const fill = (text: string) =>
        fillIn(text, element) ??
        piecesOf(text)
          .map((piece) => (typeof piece === 'string' ? piece : 'x'))
          .join('');
      const fillAll = (entries: Readonly<Record<string, string>> = {}) =>
        Object.fromEntries(Object.entries(entries).map(([key, text]) => [fill(key), fill(text)]));
      const { name, labels, annotations } = template.metadata;
      return [
        ...missingParameters(whole, element).map(
          (missing) =>
            `the element ${JSON.stringify(element.values)} has no "${missing}", which the template uses: add it`,
        ),
        ...metadataMistakes({ name: name && fill(name), labels: fillAll(labels), annotations: fillAll(annotations) }),
      ];
    }),
  );
}
