import { existsSync } from 'node:fs';
import { mkdir, readdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { cacheFolder, onPath } from '../../lab/programs.js';
import { output } from '../../lab/run.js';

/** What the tests need and conda-forge does not have. */
const PROGRAMS = {
  chromium: {
    names: ['chromium', 'chromium-browser', 'google-chrome'],
    variable: 'WAVEGATE_LAB_CHROMIUM',
    packages: ['chromium', 'fonts-dejavu-core'],
    file: 'usr/lib/chromium/chromium',
  },
  promtool: {
    names: ['promtool'],
    variable: 'WAVEGATE_LAB_PROMTOOL',
    packages: ['prometheus'],
    file: 'usr/bin/promtool',
  },
};

type Program = keyof typeof PROGRAMS;

/** Downloads packages and whatever they need that the system lacks, and unpacks them. It needs no root, and installs nothing. */
async function unpack(packages: string[], folder: string): Promise<void> {
  const [lists, archives] = [join(folder, 'apt', 'lists'), join(folder, 'apt', 'archives')];
  await rm(folder, { recursive: true, force: true });
  for (const each of [lists, archives]) await mkdir(join(each, 'partial'), { recursive: true });
  const options = [`Dir::State::lists=${lists}`, `Dir::Cache=${join(folder, 'apt')}`, 'Debug::NoLocking=1'];
  const apt = (...args: string[]) =>
    output('apt-get', [...options.flatMap((option) => ['-o', option]), '-qq', ...args]);
  await apt('update');
  await apt('install', '--download-only', '--reinstall', '--no-install-recommends', ...packages);
  for (const file of await readdir(archives))
    if (file.endsWith('.deb')) await output('dpkg-deb', ['-x', join(archives, file), folder]);
  await rm(join(folder, 'apt'), { recursive: true });
}

/** The path of a program: the one that a variable names, the one on PATH, or else Debian's, unpacked into the cache. */
export async function findDebianProgram(program: Program): Promise<string> {
  const { names, variable, packages, file } = PROGRAMS[program];
  const folder = cacheFolder(`debian-${program}`);
  const launcher = join(folder, 'launch');
  const found = process.env[variable] || names.map(onPath).find(Boolean);
  if (found || existsSync(launcher)) return found ?? launcher;
  if (!onPath('apt-get')) throw new Error(`The tests need ${program}. Put it on PATH, or its path in ${variable}.`);

  console.error(`Unpacking ${packages.join(' and ')} from the system's package archive into ${folder}`);
  await unpack(packages, folder);
  await writeFile(join(folder, 'fonts.conf'), '<fontconfig><dir prefix="relative">usr/share/fonts</dir></fontconfig>');
  const script = [
    '#!/bin/sh',
    'root=$(dirname "$0"); libraries=$root/usr/lib/$(uname -m)-linux-gnu',
    'export LD_LIBRARY_PATH="$libraries:$libraries/pulseaudio" FONTCONFIG_FILE="$root/fonts.conf"',
    `exec "$root/${file}" "$@"`,
  ];
  await writeFile(launcher, `${script.join('\n')}\n`, { mode: 0o755 });
  return launcher;
}

export const DEBIAN_PROGRAMS = Object.keys(PROGRAMS) as Program[];
