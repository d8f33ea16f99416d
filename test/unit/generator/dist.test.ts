import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';

function contents(folder: string): Record<string, string> {
  const paths = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((path) => path.endsWith('.yaml'));
  return Object.fromEntries(paths.map((path) => [path, readFileSync(join(folder, path), 'utf8')]));
}

test('dist/ is what `npx cdk8s synth` writes, byte for byte', () => {
  const output = mkdtempSync(join(tmpdir(), 'wavegate-dist-'));
  onTestFinished(() => rmSync(output, { recursive: true, force: true }));
  execFileSync('npx', ['cdk8s', 'synth', '--no-check-upgrade', '--output', output]);
  expect(Object.keys(contents(output))).toEqual(expect.arrayContaining(['install.k8s.yaml', 'fleet/fleet.k8s.yaml']));
  expect(contents('dist'), 'dist/ is stale: run `npx cdk8s synth`').toEqual(contents(output));
});
