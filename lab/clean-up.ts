import { existsSync } from 'node:fs';
import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Kind, Manifest } from './api.js';
import type { Lab } from './attach.js';
import { isAbandoned } from './folder.js';
import { eventually } from './wait.js';
import { hasStatus } from '../webhook/kube/client.js';

const testsFolder = (lab: Lab) => join(lab.dir, 'tests');
export const testFolder = (lab: Lab, id: string): string => join(testsFolder(lab), id);

/** A test owns whatever has its id in its name or namespace. */
export async function listOwned<T extends Manifest>(lab: Lab, id: string, kind: Kind): Promise<T[]> {
  const objects = await lab.api.list<T>(kind);
  return objects.filter(({ metadata }) => `${metadata.namespace}/${metadata.name}`.includes(id));
}

/** Deletes without waiting for anyone's finalizer. Returns how many objects there were. */
async function deleteOwned(lab: Lab, id: string, kinds: Kind[]): Promise<number> {
  let found = 0;
  for (const kind of kinds) {
    try {
      for (const { metadata } of await listOwned(lab, id, kind)) {
        const { name, namespace, finalizers } = metadata;
        found++;
        if (finalizers) await lab.api.patch(kind, name, { metadata: { finalizers: null } }, { namespace });
        await lab.api.delete(kind, name, namespace);
      }
    } catch (error) {
      // The object has just gone, or its CRD is not installed.
      if (!hasStatus(error, 404)) throw error;
    }
  }
  return found;
}

/** Owners make their children again until they are gone themselves. */
function deleteFleet(lab: Lab, id: string): Promise<void> {
  return eventually(async () => {
    const found = await deleteOwned(lab, id, ['ApplicationSet', 'WaveRollout', 'Application']);
    if (found > 0) throw new Error(`${found} objects of ${id} keep coming back`);
  });
}

/** Removes all that a test made, so that a long-lived lab stays idle. */
export async function removeTest(lab: Lab, id: string): Promise<void> {
  await deleteFleet(lab, id);
  for (const name of Object.keys(await lab.control.processes())) {
    if (name.startsWith(`apiserver-${id}`)) await lab.control.removeCluster(name.slice('apiserver-'.length));
  }
  const others: Kind[] = [
    'AppProject',
    'Secret',
    'ConfigMap',
    'RoleBinding',
    'Role',
    'ClusterRoleBinding',
    'ClusterRole',
  ];
  await deleteOwned(lab, id, [...others, 'Namespace']);
  // A deleted parent's sync runs on, and may have made its children once more.
  await deleteFleet(lab, id);
  await lab.control.forget(id);
  await rm(testFolder(lab, id), { recursive: true, force: true });
}

/** Clears up after test runs that were killed. */
export async function removeAbandoned(lab: Lab): Promise<void> {
  if (!existsSync(testsFolder(lab))) return;
  for (const id of await readdir(testsFolder(lab))) {
    if (await isAbandoned(testFolder(lab, id))) await removeTest(lab, id);
  }
}
