import { existsSync, mkdirSync, readdirSync, readFileSync, rmdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { HEADER } from './layout.js';
import { SynthError } from './mistakes.js';

function entries(outdir: string, folder: string, kind: 'isFile' | 'isDirectory'): string[] {
  if (!existsSync(join(outdir, folder))) return [];
  return readdirSync(join(outdir, folder), { withFileTypes: true })
    .filter((entry) => entry[kind]())
    .map(({ name }) => (folder ? `${folder}/${name}` : name));
}

/** An editor or Git may have added a byte-order mark or changed the line ends. */
const isGenerated = (text: string) => text.trimStart().startsWith(HEADER.trimEnd());

/** Makes `outdir` hold these files and none from an earlier synth. It never replaces or removes anybody else's file. */
export function writeOutput(outdir: string, files: ReadonlyMap<string, string>): void {
  const folders = ['apps', 'manifests'].flatMap((top) => entries(outdir, top, 'isDirectory'));
  const existing = new Map(
    ['', ...folders]
      .flatMap((folder) => entries(outdir, folder, 'isFile'))
      .map((path) => [path, readFileSync(join(outdir, path), 'utf8')]),
  );
  // The listing passes over symbolic links, but a write would follow them.
  for (const path of files.keys())
    if (!existing.has(path) && existsSync(join(outdir, path)))
      existing.set(path, readFileSync(join(outdir, path), 'utf8'));
  const foreign = [...existing].filter(([path, text]) => files.has(path) && !isGenerated(text));
  if (foreign.length > 0)
    throw new SynthError(foreign.map(([path]) => `${join(outdir, path)} was not written by Wavegate: move it away`));

  for (const folder of new Set(['', ...[...files.keys()].map(dirname)]))
    mkdirSync(join(outdir, folder), { recursive: true });
  for (const [path, text] of files) if (existing.get(path) !== text) writeFileSync(join(outdir, path), text);
  for (const [path, text] of existing) if (!files.has(path) && isGenerated(text)) rmSync(join(outdir, path));
  for (const folder of folders) if (readdirSync(join(outdir, folder)).length === 0) rmdirSync(join(outdir, folder));
}
