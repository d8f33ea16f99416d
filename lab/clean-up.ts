import { existsSync } from 'node:fs';
import { mkdir, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Kind, Manifest } from './api.js';
import type { Lab } from './attach.js';
import { isAbandoned } from './folder.js';
import { eventually } from './wait.js';
import { hasStatus } from '../webhook/kube/client.js';

const testsFolder = (lab: Lab) => join(lab.dir, 'tests');
const endedFolder = (lab: Lab) => join(lab.dir, 'ended');
export const testFolder = (lab: Lab, id: string): string => join(testsFolder(lab), id);

const FLEET_KINDS: Kind[] = ['ApplicationSet', 'WaveRollout', 'Application'];

/** A test owns whatever has its id in its name or namespace. */
const isOwned = ({ metadata }: Manifest, id: string) => `${metadata.namespace}/${metadata.name}`.includes(id);

export async function listOwned<T extends Manifest>(lab: Lab, id: string, kind: Kind): Promise<T[]> {
  const objects = await lab.api.list<T>(kind);
  return objects.filter((object) => isOwned(object, id));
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
    const found = await deleteOwned(lab, id, FLEET_KINDS);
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
  await mkdir(join(endedFolder(lab), id), { recursive: true });
  await rm(testFolder(lab, id), { recursive: true, force: true });
}

/** A deleted parent's sync can outlast its test and make a child again, which a test of the whole cluster would see. */
export async function removeStragglers(lab: Lab): Promise<void> {
  const ended = existsSync(endedFolder(lab)) ? await readdir(endedFolder(lab)) : [];
  const present = (await Promise.all(FLEET_KINDS.map((kind) => lab.api.list(kind)))).flat();
  for (const id of ended) if (present.some((object) => isOwned(object, id))) await deleteFleet(lab, id);
}

/** Clears up after test runs that were killed. */
export async function removeAbandoned(lab: Lab): Promise<void> {
  if (!existsSync(testsFolder(lab))) return;
  for (const id of await readdir(testsFolder(lab))) {
    if (await isAbandoned(testFolder(lab, id))) await removeTest(lab, id);
  }
}
