import { parseAllDocuments } from 'yaml';
import { AppOfApps, Fleet, type FleetProps, SynthError } from '../../../generator/index.js';
import type { Manifest } from '../../../generator/resource.js';

export const repoURL = 'https://git.example.com/gitops.git';
export const source = { repoURL, path: 'web' };

export function newFleet(props?: Partial<FleetProps>) {
  const fleet = new Fleet({ repoURL, path: 'dist', ...props });
  return { fleet, root: new AppOfApps(fleet, 'root') };
}

/** Every object that the fleet writes, read back from its YAML. */
export function objectsOf(fleet: Fleet): Manifest[] {
  return parseAllDocuments(fleet.synthYaml())
    .map((document) => document.toJS() as Manifest | null)
    .filter((object) => object !== null);
}

export function objectOf(fleet: Fleet, kind: string, name: string): Manifest {
  const found = objectsOf(fleet).find((object) => object.kind === kind && object.metadata.name === name);
  if (!found) throw new Error(`the fleet has no ${kind} ${name}`);
  return found;
}

/** The wave of each Application that has one. */
export function wavesOf(fleet: Fleet): Record<string, string> {
  return Object.fromEntries(
    objectsOf(fleet).flatMap(({ metadata: { name, labels } }) => {
      const wave = labels?.['wavegate.dev/wave'];
      return wave === undefined ? [] : [[name!, wave]];
    }),
  );
}

export function mistakesOf(fleet: Fleet): readonly string[] {
  try {
    fleet.files();
    return [];
  } catch (error) {
    if (error instanceof SynthError) return error.mistakes;
    throw error;
  }
}
