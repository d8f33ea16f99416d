// `npm run bench:synth`: how long 1,000 and 10,000 Applications in 100 parents take from code to files on disk.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { ApiObject, type ApiObjectProps, App, Chart, YamlOutputType } from 'cdk8s';
import { parseAllDocuments } from 'yaml';
import { Application, AppOfApps, Fleet, WaveRollout } from '../generator/index.js';

const PARENTS = 100;
const SIZES = [1_000, 10_000];
const RUNS = 5;
const repoURL = 'https://git.example.com/platform/gitops.git';

const range = (length: number) => Array.from({ length }, (_, i) => i);
const waveOf = (i: number) => String((i % 5) + 1);
const sourceOf = (name: string) => ({
  repoURL,
  path: 'charts/web',
  targetRevision: 'HEAD',
  helm: { valuesObject: { image: { tag: '1.10' }, tenant: name, replicas: 3 } },
});

function withWavegate(outdir: string, size: number): void {
  const fleet = new Fleet({ repoURL, outdir, path: 'dist' });
  const root = new AppOfApps(fleet, 'root');
  const rollout = new WaveRollout(root, 'web');
  for (const p of range(PARENTS)) {
    const parent = new AppOfApps(root, `team-${p}`);
    for (const i of range(size / PARENTS)) {
      const name = `web-${p}-${i}`;
      new Application(parent, name, {
        rollout,
        wave: waveOf(i),
        source: sourceOf(name),
        destination: { namespace: name },
      });
    }
  }
  fleet.synth();
}

/** The same objects as bare ApiObjects, with a chart per parent. */
function withCdk8s(outdir: string, size: number, yamlOutputType: YamlOutputType): void {
  const app = new App({ outdir, yamlOutputType });
  const automated = { prune: true, selfHeal: true };
  const server = 'https://kubernetes.default.svc';
  const finalizers = ['resources-finalizer.argocd.argoproj.io'];
  const application = (metadata: ApiObjectProps['metadata'], spec: object) => ({
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Application',
    metadata: { namespace: 'argocd', finalizers, ...metadata },
    spec: { project: 'default', ...spec },
  });
  const parentSpec = (name: string) => ({
    source: { repoURL, path: `dist/apps/${name}`, targetRevision: 'HEAD' },
    destination: { namespace: 'argocd', server },
    syncPolicy: {
      automated,
      retry: { limit: -1, refresh: true, backoff: { duration: '5s', factor: 2, maxDuration: '1m' } },
    },
  });

  new ApiObject(new Chart(app, 'top'), 'root', application({ name: 'root', finalizers: [] }, parentSpec('root')));
  const root = new Chart(app, 'root');
  new ApiObject(root, 'web', {
    apiVersion: 'wavegate.dev/v1alpha1',
    kind: 'WaveRollout',
    metadata: { name: 'web', namespace: 'argocd', annotations: { 'argocd.argoproj.io/sync-wave': '-1' } },
    spec: {},
  });
  for (const p of range(PARENTS)) {
    new ApiObject(root, `team-${p}`, application({ name: `team-${p}` }, parentSpec(`team-${p}`)));
    const chart = new Chart(app, `team-${p}`);
    for (const i of range(size / PARENTS)) {
      const name = `web-${p}-${i}`;
      const labels = { 'wavegate.dev/rollout': 'web', 'wavegate.dev/wave': waveOf(i) };
      const syncPolicy = { automated, syncOptions: ['CreateNamespace=true'] };
      const spec = { source: sourceOf(name), destination: { namespace: name, server }, syncPolicy };
      new ApiObject(chart, name, application({ name, labels }, spec));
    }
  }
  app.synth();
}

const WAYS: Record<string, (outdir: string, size: number) => void> = {
  Wavegate: withWavegate,
  'cdk8s, a file per parent': (outdir, size) => withCdk8s(outdir, size, YamlOutputType.FILE_PER_CHART),
  'cdk8s, a file per object': (outdir, size) =>
    withCdk8s(outdir, size, YamlOutputType.FOLDER_PER_CHART_FILE_PER_RESOURCE),
};

function objectsIn(outdir: string): Map<string, unknown> {
  const objects = readdirSync(outdir, { recursive: true, encoding: 'utf8' })
    .filter((path) => path.endsWith('.yaml'))
    .flatMap((path) => parseAllDocuments(readFileSync(join(outdir, path), 'utf8')))
    .map((document) => document.toJS() as { metadata: { name: string } });
  return new Map(objects.map((object) => [object.metadata.name, object]));
}

/** Each run has a fresh process and an empty folder, as under `cdk8s synth`. The ways take turns. */
function measure(size: number): Record<string, number> {
  const scratch = mkdtempSync(join(tmpdir(), 'wavegate-bench-'));
  try {
    const ways = Object.keys(WAYS);
    const outdir = (way: string, run: number) => join(scratch, `${ways.indexOf(way)}-${run}`);
    const time = (way: string, run: number) =>
      Number(
        execFileSync(process.execPath, [...process.execArgv, process.argv[1]!, way, outdir(way, run), String(size)]),
      );
    const runs = range(RUNS).map((run) => ways.map((way) => time(way, run)));
    const [ours, ...others] = ways.map((way) => objectsIn(outdir(way, 0)));
    if (!others.every((objects) => isDeepStrictEqual(objects, ours)))
      throw new Error('the ways wrote different objects');
    const median = (i: number) => runs.map((times) => times[i]!).toSorted((a, b) => a - b)[Math.floor(RUNS / 2)]!;
    return Object.fromEntries(ways.map((way, i) => [way, Math.round(median(i))]));
  } finally {
    rmSync(scratch, { recursive: true });
  }
}

const [way, outdir, size] = process.argv.slice(2);
if (way && outdir) {
  const start = performance.now();
  WAYS[way]!(outdir, Number(size));
  process.stdout.write(String(performance.now() - start));
} else {
  console.log(`Node ${process.version}, ${cpus().length} x ${cpus()[0]?.model}. Milliseconds, median of ${RUNS} runs.`);
  const [small, large] = SIZES.map(measure) as [Record<string, number>, Record<string, number>];
  console.table({ [SIZES[0]!]: small, [SIZES[1]!]: large });
  const { Wavegate: ours = NaN, ...theirs } = large;
  const share = ours / Math.min(...Object.values(theirs));
  const growth = ours / small['Wavegate']!;
  console.log(`Wavegate takes ${share.toFixed(2)} of the time of the faster cdk8s (at most 0.5 is the aim).`);
  console.log(`Ten times the Applications take ${growth.toFixed(1)} times as long (at most 10 is the aim).`);
  if (share > 0.5 || growth > 10) process.exitCode = 1;
}
