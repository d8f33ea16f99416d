import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parseManifests, resourceOf, type Api, type Kind, type Manifest } from './api.js';
import { eventually } from './wait.js';

/** Applications are the one kind whose status is written with the rest of the object, as upstream. */
const SMALL_CRDS: { kind: Kind; status?: false; shortNames?: string[]; olderVersions?: string[] }[] = [
  { kind: 'Application', status: false, shortNames: ['app', 'apps'] },
  { kind: 'ApplicationSet', shortNames: ['appset', 'appsets'] },
  { kind: 'AppProject', status: false, shortNames: ['appproj'] },
  { kind: 'Rollout' },
  { kind: 'AnalysisTemplate' },
  { kind: 'Canary' },
  { kind: 'MetricTemplate' },
  { kind: 'VirtualService', olderVersions: ['v1beta1', 'v1alpha3'] },
  { kind: 'DestinationRule', olderVersions: ['v1beta1', 'v1alpha3'] },
];

const APPLICATION_COLUMNS = [
  { name: 'Sync Status', type: 'string', jsonPath: '.status.sync.status' },
  { name: 'Health Status', type: 'string', jsonPath: '.status.health.status' },
];

const isCrd = ({ kind }: Manifest) => kind === 'CustomResourceDefinition';

function smallCrds(): Manifest[] {
  return SMALL_CRDS.map(({ kind: known, status = true, shortNames, olderVersions = [] }) => {
    const { apiVersion, kind, plural } = resourceOf(known);
    const [group, version] = apiVersion.split('/');
    return {
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: `${plural}.${group}` },
      spec: {
        group,
        scope: 'Namespaced',
        names: { kind, plural, shortNames },
        versions: [version, ...olderVersions].map((name) => ({
          name,
          served: true,
          storage: name === version,
          subresources: status ? { status: {} } : {},
          additionalPrinterColumns: kind === 'Application' ? APPLICATION_COLUMNS : undefined,
          schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
        })),
      },
    };
  });
}

async function upstreamCrds(folder: string): Promise<Manifest[]> {
  const files = (await readdir(folder)).filter((file) => /\.ya?ml$/.test(file));
  const texts = await Promise.all(files.map((file) => readFile(join(folder, file), 'utf8')));
  const crds = texts.flatMap(parseManifests).filter(isCrd);
  if (crds.length === 0) throw new Error(`${folder} holds no CustomResourceDefinition`);
  return crds;
}

/** Creates the CRDs in the folder, if one is named, and a schema-less one for each kind that the lab needs besides. */
export async function createCrds(api: Api, folder: string | undefined): Promise<void> {
  const all = [...smallCrds(), ...(folder ? await upstreamCrds(folder) : [])];
  const crds = [...new Map(all.map((crd) => [crd.metadata.name, crd])).values()];
  // Server-side apply refuses Flagger's CRDs, which have stray fields.
  await Promise.all(crds.map((crd) => api.client.create(resourceOf(crd), crd, { fieldManager: 'lab' })));
  await untilServed(api, crds);
}

/** Applies the manifests, once the CRDs among them are served. */
export async function install(api: Api, manifests: Manifest[]): Promise<void> {
  const crds = manifests.filter(isCrd);
  await api.apply(...crds);
  await untilServed(api, crds);
  await api.apply(...manifests.filter((manifest) => !isCrd(manifest)));
}

async function untilServed(api: Api, crds: Manifest[]): Promise<void> {
  for (const crd of crds) {
    const { group, names, versions } = crd.spec as {
      group: string;
      names: { kind: string; plural: string };
      versions: { name: string; storage: boolean }[];
    };
    const apiVersion = `${group}/${versions.find(({ storage }) => storage)?.name}`;
    await eventually(() => api.client.list({ apiVersion, ...names }));
  }
}
