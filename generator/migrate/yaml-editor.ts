import { isAlias, isMap, isNode, isScalar, isSeq, Pair, Scalar, visit, YAMLMap } from 'yaml';
import type { Document, Node, ScalarTag, SchemaOptions, DocumentOptions } from 'yaml';
import type { Path } from './finding.js';

/** A scalar to be written as it was spelt: `0644` or `1.10` must not come back as another number. */
class Verbatim {
  constructor(readonly text: string) {}
}

const verbatim: ScalarTag = {
  tag: '!verbatim',
  default: true,
  identify: (value) => value instanceof Verbatim,
  resolve: (text) => text,
  stringify: ({ value }) => (value as Verbatim).text,
};

/** YAML as Kubernetes reads it: version 1.1, with merge keys, but with dates and `1:30` as strings. */
export const KUBERNETES_YAML: DocumentOptions & SchemaOptions = {
  version: '1.1',
  customTags: (tags) => [
    ...tags.filter((tag) => typeof tag === 'string' || (tag.format !== 'TIME' && !tag.tag.endsWith(':timestamp'))),
    verbatim,
  ],
};

const isMerge = ({ key }: Pair) => isScalar(key) && typeof key.value === 'symbol';
const keyOf = ({ key }: Pair) => (isScalar(key) ? key.value : key);

/** Edits one YAML document so that an edit reaches only the field named, whatever anchors share it. */
export class YamlEditor {
  constructor(private readonly document: Document) {}

  /** The offset in the source of a field, or of the nearest parent that it has. */
  offsetOf(path: Path): number {
    const { key, value } = this.trail(path).at(-1) ?? new Pair(this.document.contents);
    return [key, value].find(isNode)?.range?.[0] ?? 0;
  }

  /** Sets a field, creating the maps above it. */
  set(path: Path, value: unknown): void {
    const [parent, key] = this.ownParent(path);
    const pair = this.ownPair(parent, key);
    const node = this.create(value);
    if (!pair) return void parent.items.push(new Pair(this.create(key), node));
    this.releaseAnchors(pair.value);
    if (isScalar(pair.value)) node.comment = pair.value.comment;
    pair.value = node;
  }

  remove(path: Path): void {
    if (this.trail(path).length < path.length) return;
    const [parent, key] = this.ownParent(path);
    this.expandMerges(parent);
    this.releaseAnchors(this.ownPair(parent, key)?.value);
    parent.delete(key);
  }

  /** The comments on and within a field, in order. Each is handed out once. */
  takeComments(path: Path): string[] {
    const comments: string[] = [];
    const take = (_: unknown, node: Node) => {
      comments.push(...[node.commentBefore, node.comment].filter((text) => typeof text === 'string'));
      node.commentBefore = node.comment = undefined;
    };
    const { key, value } = this.trail(path)[path.length - 1] ?? {};
    for (const node of [key, value].filter(isNode)) visit(node, { Node: take });
    return comments;
  }

  /** A node for a new value. Anything but a plain word is quoted, since YAML readers disagree on what is a number. */
  create(value: unknown): Node {
    const node = this.document.createNode(value, { aliasDuplicateObjects: false });
    visit(node, {
      Scalar(_, scalar) {
        if (typeof scalar.value === 'string' && !/^([a-z]|\d+%$)/i.test(scalar.value))
          scalar.type = Scalar.QUOTE_DOUBLE;
      },
    });
    return node;
  }

  /** The document's text, indented like `original`. Nothing can be edited afterwards. */
  finish(original: string): string {
    visit(this.document, {
      Scalar(_, scalar) {
        const spelt = scalar.type === Scalar.PLAIN && !scalar.tag && typeof scalar.value !== 'string';
        if (spelt && scalar.source !== undefined) scalar.value = new Verbatim(scalar.source);
      },
    });
    const [, outer = '', inner = '  '] = /^( *)\w+:\r?\n\1( +)\w/m.exec(original) ?? [];
    const indentSeq = !/^( *)\w+:\r?\n\1- /m.test(original);
    const flowCollectionPadding = /[:-] [[{] /.test(original);
    return this.document.toString({ lineWidth: 0, indent: outer ? 2 : inner.length, indentSeq, flowCollectionPadding });
  }

  private resolve(node: unknown): unknown {
    return isAlias(node) ? node.resolve(this.document) : node;
  }

  /** A map's own pairs, then those that it merges in, in order of precedence. */
  private pairsOf(map: unknown): Pair[] {
    if (!isMap(map)) return [];
    const merged = map.items
      .filter(isMerge)
      .map(({ value }) => this.resolve(value))
      .flatMap((source) => (isSeq(source) ? source.items : [source]));
    return [
      ...map.items.filter((pair) => !isMerge(pair)),
      ...merged.flatMap((each) => this.pairsOf(this.resolve(each))),
    ];
  }

  /** The entries along a path, as far as they exist. */
  private trail(path: Path): Pair[] {
    const trail: Pair[] = [];
    let node: unknown = this.document.contents;
    for (const key of path) {
      node = this.resolve(node);
      const item = isSeq(node) ? node.items[Number(key)] : undefined;
      const pair = item ? new Pair(null, item) : this.pairsOf(node).find((each) => keyOf(each) === key);
      if (!pair) break;
      trail.push(pair);
      node = pair.value;
    }
    return trail;
  }

  /** The map that holds a field, with nothing on the way to it shared any longer. */
  private ownParent(path: Path): [YAMLMap, string | number] {
    let node: unknown = this.document.contents;
    for (const key of path.slice(0, -1)) {
      if (isSeq(node)) {
        node = node.items[Number(key)] = this.unshare(node.items[Number(key)]);
        continue;
      }
      const map = node as YAMLMap;
      const pair = this.ownPair(map, key) ?? new Pair(this.create(key));
      if (!map.items.includes(pair)) map.items.push(pair);
      node = pair.value = this.unshare(pair.value);
    }
    // `{}` is a placeholder, not a choice of style.
    if (isMap(node) && node.items.length === 0) node.flow = false;
    return [node as YAMLMap, path.at(-1) ?? ''];
  }

  private ownPair(map: YAMLMap, key: string | number): Pair | undefined {
    const pair = this.pairsOf(map).find((each) => keyOf(each) === key);
    if (pair && !map.items.includes(pair)) this.expandMerges(map);
    return map.items.find((each) => keyOf(each) === key);
  }

  private expandMerges(map: YAMLMap): void {
    const merges = map.items.filter(isMerge);
    if (merges.length === 0) return;
    for (const { value } of merges) this.releaseAnchors(value);
    const pairs = this.pairsOf(map);
    map.items = pairs
      .filter((pair) => pairs.find((each) => keyOf(each) === keyOf(pair)) === pair)
      .map((pair) => (map.items.includes(pair) ? pair : new Pair(copyOf(pair.key), copyOf(pair.value))));
  }

  /** A collection that can be edited in the place of `node` without effect elsewhere. */
  private unshare(node: unknown): Node {
    const own = isAlias(node) ? copyOf(this.resolve(node)) : node;
    if (isNode(own)) this.releaseAnchor(own);
    const result = isMap(own) || isSeq(own) ? own : new YAMLMap();
    if (result !== node && isNode(node)) result.commentBefore = node.comment ?? node.commentBefore;
    return result;
  }

  private releaseAnchors(root: unknown): void {
    if (isNode(root)) visit(root, { Value: (_, node) => this.releaseAnchor(node) });
  }

  /** Gives each alias of a node its own copy. */
  private releaseAnchor(node: Node): void {
    if (isAlias(node) || !node.anchor) return;
    let current = false;
    visit(this.document, {
      Value(_, each) {
        if (each.anchor === node.anchor) current = each === node;
      },
      Alias: (_, { source, comment, commentBefore }) =>
        current && source === node.anchor ? Object.assign(copyOf(node), { comment, commentBefore }) : undefined,
    });
    node.anchor = undefined;
  }
}

function copyOf(node: unknown): Node {
  const copy = isNode(node) ? (node.clone() as Node) : new Scalar(node);
  visit(copy, { Value: (_, each) => void (each.anchor = undefined) });
  return copy;
}
