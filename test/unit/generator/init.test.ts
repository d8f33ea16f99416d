import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';

function scratch(): string {
  const folder = mkdtempSync(join(tmpdir(), 'wavegate-init-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

const init = (cwd: string, ...args: string[]) =>
  spawnSync(process.execPath, [resolve('lib/cli/main.js'), 'init', ...args], { cwd, encoding: 'utf8' });
const read = (...path: string[]) => readFileSync(join(...path), 'utf8');

/** Stands in for `npm install`, to need no registry: the vendored package is unpacked, and the rest are linked. */
function installDependencies(folder: string): void {
  const { dependencies } = JSON.parse(read(folder, 'package.json')) as { dependencies: { wavegate: string } };
  const own = join(folder, 'node_modules', 'wavegate');
  mkdirSync(own, { recursive: true });
  execFileSync('tar', [
    '-xzf',
    join(folder, dependencies.wavegate.replace('file:', '')),
    '--strip-components=1',
    '-C',
    own,
  ]);
  const needed = (JSON.parse(read(own, 'package.json')) as { dependencies: object }).dependencies;
  for (const name of new Set([
    ...Object.keys({ ...dependencies, ...needed }).map((full) => full.split('/')[0]!),
    '.bin',
  ]))
    if (name !== 'wavegate') symlinkSync(resolve('node_modules', name), join(folder, 'node_modules', name));
}

test("the scaffold type-checks and synthesises, for its place in the repository and without the remote's token", () => {
  const top = scratch();
  execFileSync('git', ['init', '--quiet'], { cwd: top });
  execFileSync('git', ['remote', 'add', 'origin', 'https://me:secret@git.example.com/$&.git'], { cwd: top });
  expect(init(top, 'my fleet')).toMatchObject({ status: 0, stderr: '' });

  const folder = join(top, 'my fleet');
  installDependencies(folder);
  expect(spawnSync('npx', ['tsc'], { cwd: folder, encoding: 'utf8' })).toMatchObject({ status: 0, stdout: '' });
  execFileSync('npm', ['run', 'synth'], { cwd: folder });
  expect(parse(read(folder, 'dist/platform.k8s.yaml'))).toMatchObject({
    spec: { source: { repoURL: 'https://git.example.com/$&.git', path: 'my fleet/dist/apps/platform' } },
  });
  expect(readdirSync(join(folder, 'dist/apps/platform'))).toContain('application.web-prod.yaml');
});

test.each([
  ['main.ts', []],
  ['dist/site.html', []],
  ['bootstrap/main.jsonnet', ['--jsonnet']],
])('with %s in the way, nothing is written', (path, flags) => {
  const folder = scratch();
  mkdirSync(join(folder, path, '..'), { recursive: true });
  writeFileSync(join(folder, path), 'mine');
  const before = readdirSync(folder, { recursive: true });
  expect(init(folder, ...flags)).toMatchObject({ status: 1, stderr: expect.stringContaining('nothing was written') });
  expect(readdirSync(folder, { recursive: true })).toEqual(before);
  expect(read(folder, path)).toBe('mine');
});

test('a README is kept, and the rest is written', () => {
  const folder = scratch();
  writeFileSync(join(folder, 'README.md'), 'mine');
  expect(init(folder, '--jsonnet').stdout).toContain('set repoURL in bootstrap/main.jsonnet');
  expect(read(folder, 'README.md')).toBe('mine');
  expect(read(folder, 'bootstrap/wavegate.libsonnet')).toBe(read('generator/jsonnet/wavegate.libsonnet'));
});
