import { Document, isMap, isSeq, LineCounter, parseAllDocuments, type Node } from 'yaml';
import { API_VERSION } from '../../api/names.js';
import type { Path, Severity } from './finding.js';
import { planMigration, type Plan } from './plan.js';
import { STEPS, STRATEGY } from './rolling-sync.js';
import { KUBERNETES_YAML, YamlEditor } from './yaml-editor.js';

export interface Diagnostic {
  readonly severity: Severity;
  readonly line: number;
  readonly message: string;
}

export interface Migration {
  /** The new text of the file. Absent when the file is not valid YAML. */
  readonly text?: string;
  /** The names of the WaveRollouts that were added. */
  readonly rollouts: readonly string[];
  readonly diagnostics: readonly Diagnostic[];
}

interface Manifest {
  apiVersion?: unknown;
  kind?: unknown;
  items?: unknown;
  metadata?: { name?: string; namespace?: string };
  spec?: { strategy?: { type?: unknown; rollingSync?: unknown } };
}

type Report = (severity: Severity, offset: number, message: string) => void;

/** Above the library's default, which a long list of elements that share one anchor can pass. */
const MAX_ALIASES = 10_000;

/** Rewrites the RollingSync ApplicationSets in a YAML or JSON file. Every other document keeps its exact text. */
export function migrate(source: string): Migration {
  const lineCounter = new LineCounter();
  const diagnostics: Diagnostic[] = [];
  const report: Report = (severity, offset, message) =>
    diagnostics.push({ severity, line: lineCounter.linePos(offset).line, message });

  // YAML counts a lone carriage return as a line break, and the parser does not. Offsets stay the same.
  const lines = source.replace(/\r(?!\n)/g, '\n');
  const documents = parseAllDocuments(lines, { ...KUBERNETES_YAML, lineCounter, prettyErrors: false });
  const contents = documents.map((document) => manifestsIn(document, report));
  if (diagnostics.length > 0) return { rollouts: [], diagnostics };
  if (contents.flat().length === 0) diagnostics.push({ severity: 'warning', line: 1, message: 'no objects here' });

  const taken = new Set(contents.flat().flatMap(([, each]) => (each.apiVersion === API_VERSION ? identity(each) : [])));
  const rollouts: string[] = [];
  let text = '';
  let copied = 0;
  documents.forEach((document, index) => {
    const editor = new YamlEditor(document);
    // All are planned before any is edited, so that each finding still has its place in the source.
    const changes = (contents[index] ?? []).flatMap(([path, manifest]) => {
      const { findings, change } = plan(manifest, taken);
      for (const finding of findings) {
        const subject = `ApplicationSet ${manifest.metadata?.name ?? 'with no name'}`;
        report(finding.severity, editor.offsetOf([...path, ...finding.path]), `${subject}: ${finding.message}`);
      }
      return change ? [{ path, change }] : [];
    });
    if (changes.length === 0 || !document.contents) return;
    rollouts.push(...changes.map(({ change }) => change.rollout.metadata.name));

    const [start, , end] = document.contents.range;
    const original = source.slice(start, end);
    const added = changes.map(({ path, change }) => ({ path, rollout: apply(editor, path, change) }));
    const rewritten = render(document, editor, added, original);
    text += source.slice(copied, start).replace(/(^|\n)--- +$/, '$1---\n');
    text += original.includes('\r\n') ? rewritten.replace(/\r?\n/g, '\r\n') : rewritten;
    copied = end;
  });
  return { text: text + source.slice(copied), rollouts, diagnostics: diagnostics.sort((a, b) => a.line - b.line) };
}

const identity = ({ metadata }: Pick<Manifest, 'metadata'>) => `${metadata?.namespace}/${metadata?.name}`;

/** The objects in a document: itself, or the items of a list. */
function manifestsIn(document: Document.Parsed, report: Report): [Path, Manifest][] {
  const [problem] = document.errors;
  if (problem) report('error', problem.pos[0], `not valid YAML: ${problem.message}`);
  if (problem || !isMap(document.contents)) return [];
  try {
    const root = document.toJS({ maxAliasCount: MAX_ALIASES }) as Manifest;
    if (!Array.isArray(root.items)) return [[[], root]];
    return root.items.map((item: Manifest | null, index) => [['items', index], item ?? {}]);
  } catch (cause) {
    report('error', document.contents.range[0], `not valid YAML: ${(cause as Error).message}`);
    return [];
  }
}

function plan(manifest: Manifest, taken: ReadonlySet<string>): Plan {
  const strategy = manifest.kind === 'ApplicationSet' ? manifest.spec?.strategy : undefined;
  if (strategy?.type !== 'RollingSync') {
    const message = 'strategy.type is not RollingSync, so the steps have no effect and this is left as it is';
    return { findings: strategy?.rollingSync ? [{ severity: 'warning', path: STRATEGY, message }] : [] };
  }
  const planned = planMigration(manifest);
  if (!planned.change || !taken.has(identity(planned.change.rollout))) return planned;
  const message = 'this file already has a WaveRollout of that name: rename or remove it';
  return { findings: [{ severity: 'error', path: ['metadata', 'name'], message }] };
}

/** Edits an ApplicationSet, and returns its WaveRollout with the comments that its strategy had. */
function apply(editor: YamlEditor, path: Path, { edits, rollout }: NonNullable<Plan['change']>): Node {
  const node = editor.create(rollout);
  const waves = isMap(node) ? node.getIn(['spec', 'waves']) : undefined;
  if (isSeq<Node>(waves)) {
    const commentsOf = (field: Path) => editor.takeComments([...path, ...field]).join('\n') || undefined;
    waves.items.forEach((wave, index) => (wave.commentBefore = commentsOf([...STEPS, index])));
    waves.commentBefore = commentsOf(STRATEGY);
  }
  for (const edit of edits) {
    if (edit.value === undefined) editor.remove([...path, ...edit.path]);
    else editor.set([...path, ...edit.path], edit.value);
  }
  return node;
}

/** The text for a document's contents, with each WaveRollout after its ApplicationSet. */
function render(document: Document, editor: YamlEditor, added: { path: Path; rollout: Node }[], original: string) {
  const items = document.get('items');
  const [first] = added;
  if (isSeq(items))
    for (const { path, rollout } of added.toReversed()) items.items.splice(Number(path[1]) + 1, 0, rollout);
  const separate = isSeq(items) ? undefined : new Document(first?.rollout, KUBERNETES_YAML);

  // JSON has no way to hold two documents but a list.
  if (/^\{\s*"/.test(original)) {
    const root: unknown = document.toJS({ maxAliasCount: MAX_ALIASES });
    const list = separate ? { apiVersion: 'v1', kind: 'List', items: [root, separate.toJS()] } : root;
    return `${JSON.stringify(list, null, /\n( +)/.exec(original)?.[1])}\n`;
  }

  // What surrounds the contents is copied from the source.
  Object.assign(document, { commentBefore: null, comment: null, directives: undefined });
  if (isMap<Node>(document.contents)) {
    for (const node of [document.contents, document.contents.items[0]?.key]) {
      if (node) Object.assign(node, { commentBefore: null, spaceBefore: false });
    }
  }
  return [editor, ...(separate ? [new YamlEditor(separate)] : [])].map((each) => each.finish(original)).join('---\n');
}
