import { lstat, mkdtemp, readdir, readFile, rm, stat, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test as base } from 'vitest';
import { run } from '../../../lab/run.js';

const here = (path: string) => fileURLToPath(new URL(path, import.meta.url));
const shop = await readFile(here('fixtures/shop.yaml'), 'utf8');
const migrated = await readFile(here('fixtures/shop.migrated.yaml'), 'utf8');
const windows = (text: string) => `\uFEFF${text.replaceAll('\n', '\r\n')}`;
const migrate = (...args: string[]) =>
  run(process.execPath, ['--import=tsx', here('../../../cli/main.ts'), 'migrate', ...args]);

const test = base.extend<{ at: (name: string) => string }>({
  at: async ({ task }, use) => {
    const folder = await mkdtemp(join(tmpdir(), `wavegate-${task.id}-`));
    await use((name) => join(folder, name));
    await rm(folder, { recursive: true });
  },
});

test('prints one stream, and names the file and line of what it left', async ({ at }) => {
  const refused = shop.replace('maxUpdate: 10%', 'maxUpdates: 10%');
  await Promise.all([writeFile(at('a.yaml'), refused.trimEnd()), writeFile(at('b.yaml'), windows(shop))]);
  const { stdout, stderr, code } = await migrate(at('a.yaml'), at('b.yaml'));
  expect({ stdout, code }).toEqual({ stdout: `${refused}---\n${migrated}`, code: 1 });
  expect(stderr).toContain(`${at('a.yaml')}:39: error: ApplicationSet shop:`);
  expect(await readFile(at('b.yaml'), 'utf8')).toBe(windows(shop));
});

test('rewrites in place through a link, keeping the mode and line endings', async ({ at }) => {
  await writeFile(at('shop.yaml'), windows(shop), { mode: 0o640 });
  await symlink('shop.yaml', at('link.yaml'));
  expect(await migrate('--in-place', at('link.yaml'))).toMatchObject({ stdout: '', code: 0 });
  expect(await readFile(at('shop.yaml'), 'utf8')).toBe(windows(migrated));
  expect((await stat(at('shop.yaml'))).mode & 0o777).toBe(0o640);
  expect((await lstat(at('link.yaml'))).isSymbolicLink()).toBe(true);
  expect(await readdir(at('.'))).toEqual(['link.yaml', 'shop.yaml']);
});

test('rewrites nothing when one file is unusable', async ({ at }) => {
  await Promise.all([writeFile(at('shop.yaml'), shop), writeFile(at('latin.yaml'), shop, 'latin1')]);
  const { stderr, code } = await migrate('-i', at('shop.yaml'), at('latin.yaml'), at('missing.yaml'));
  expect(code).toBe(1);
  expect(stderr).toMatch(/latin.yaml: error: not UTF-8.*\n.*missing.yaml: error: ENOENT/);
  expect(await readFile(at('shop.yaml'), 'utf8')).toBe(shop);
});
