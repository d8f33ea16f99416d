/**
 * The nodes with each after all that it depends on, or else one cycle, with its first node repeated at the end.
 * It keeps its own stack, because a chain may be as long as the fleet.
 */
export function dependencyOrder<T>(
  nodes: Iterable<T>,
  dependenciesOf: (node: T) => Iterable<T>,
): { order: T[]; cycle?: T[] } {
  const done = new Set<T>();
  const path = new Set<T>();
  const stack: { node?: T; pending: Iterator<T> }[] = [{ pending: nodes[Symbol.iterator]() }];
  for (let top = stack.at(-1); top; top = stack.at(-1)) {
    const next = top.pending.next();
    if (next.done) {
      stack.pop();
      if (top.node === undefined) break;
      path.delete(top.node);
      done.add(top.node);
    } else if (path.has(next.value)) {
      const walked = [...path];
      return { order: [], cycle: [...walked.slice(walked.indexOf(next.value)), next.value] };
    } else if (!done.has(next.value)) {
      path.add(next.value);
      stack.push({ node: next.value, pending: dependenciesOf(next.value)[Symbol.iterator]() });
    }
  }
  return { order: [...done] };
}

export function cycleMistake(cycle: readonly { name: string }[]): string {
  return `dependsOn forms a cycle, ${cycle.map(({ name }) => name).join(' -> ')}: remove one of these dependencies`;
}
