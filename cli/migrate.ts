import { randomUUID } from 'node:crypto';
import { access, chmod, constants, readFile, realpath, rename, rm, stat, writeFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import type { Command } from 'commander';
import { migrate, type Diagnostic } from '../generator/migrate/migrate.js';
import { plural } from '../webhook/rollout/reasons.js';

const STDIN = '-';

interface Converted {
  readonly file: string;
  readonly text: string;
  readonly rollouts: readonly string[];
  readonly diagnostics: readonly Diagnostic[];
}

const say = (line: string) => process.stderr.write(`${line}\n`);

export function define(command: Command): void {
  command
    .argument('<file...>', 'YAML or JSON files, or - for standard input')
    .option('-i, --in-place', 'rewrite the files instead of printing the result')
    .action(async (files: string[], { inPlace = false }: { inPlace?: boolean }) => {
      if (inPlace && files.includes(STDIN)) throw new Error('--in-place cannot rewrite standard input');
      const results: (Converted | undefined)[] = [];
      for (const file of new Set(files)) results.push(await convert(file, inPlace));
      const converted = results.filter((result) => result !== undefined);
      if (converted.length < results.length) throw new Error('nothing was migrated');

      if (inPlace) for (const { file, text, rollouts } of converted) if (rollouts.length > 0) await replace(file, text);
      if (!inPlace) process.stdout.write(concatenate(converted));
      summarise(converted);
    });
}

/** Converts one file in memory and prints its diagnostics. Undefined means that the file is unusable. */
async function convert(file: string, inPlace: boolean): Promise<Converted | undefined> {
  const name = file === STDIN ? '<stdin>' : file;
  try {
    const bytes = await (file === STDIN ? buffer(process.stdin) : readFile(file));
    const { text, rollouts, diagnostics } = migrate(
      new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(bytes),
    );
    for (const { line, severity, message } of diagnostics) say(`${name}:${line}: ${severity}: ${message}`);
    if (inPlace && rollouts.length > 0) await access(file, constants.W_OK);
    return text === undefined ? undefined : { file, text, rollouts, diagnostics };
  } catch (cause) {
    const { code, message } = cause as NodeJS.ErrnoException;
    say(`${name}: error: ${code === 'ERR_ENCODING_INVALID_ENCODED_DATA' ? 'not UTF-8: save it as UTF-8' : message}`);
    return undefined;
  }
}

/** Replaces a file in one step, so that a crash leaves the old text or the new. A symbolic link stays a link. */
async function replace(file: string, text: string): Promise<void> {
  const target = await realpath(file);
  const draft = `${target}.${randomUUID()}.tmp`;
  try {
    await writeFile(draft, text, { flag: 'wx', mode: 0o600, flush: true });
    await chmod(draft, (await stat(target)).mode);
    await rename(draft, target);
  } finally {
    await rm(draft, { force: true });
  }
}

/** One YAML stream, in which a byte order mark would be misread and line endings should agree. */
function concatenate(converted: readonly Converted[]): string {
  const texts = converted.map(({ text }) => text.replace(/^\uFEFF/, '').replaceAll('\r\n', '\n'));
  return texts.map((text) => (text.endsWith('\n') ? text : `${text}\n`)).join('---\n');
}

function summarise(converted: readonly Converted[]): void {
  const count = converted.flatMap(({ rollouts }) => rollouts).length;
  say(`Migrated ${plural(count, 'ApplicationSet')}.`);
  if (count > 0) say('Auto-sync is on in the result: apply it only where Wavegate is running.');
  if (converted.some(({ diagnostics }) => diagnostics.some(({ severity }) => severity === 'error'))) {
    say('Each ApplicationSet with an error is left as it was.');
    process.exitCode = 1;
  }
}
