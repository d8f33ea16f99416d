import type { IConstruct } from 'constructs';

/** Mistakes in a fleet's description, each with the path of its construct. */
export class SynthError extends Error {
  constructor(readonly mistakes: readonly string[]) {
    super(
      `The fleet has ${mistakes.length === 1 ? 'a mistake' : `${mistakes.length} mistakes`}:\n  ${mistakes.join('\n  ')}`,
    );
    this.name = 'SynthError';
  }
}

export function at(construct: IConstruct, mistake: string): string {
  return construct.node.path ? `[${construct.node.path}] ${mistake}` : mistake;
}

export function throwIfAny(construct: IConstruct, mistakes: readonly string[]): void {
  if (mistakes.length > 0) throw new SynthError(mistakes.map((mistake) => at(construct, mistake)));
}
