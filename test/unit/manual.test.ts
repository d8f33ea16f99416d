import { spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { afterAll, describe, expect, test, vi } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { z } from 'zod';
import { API_VERSION } from '../../api/names.js';
import { labelValue, rolloutSpec } from '../../api/rollout-spec.js';
import { createProgram, loadCommand } from '../../cli/program.js';

const ROOT = resolve(import.meta.dirname, '../..');
const DOCS = readdirSync(join(ROOT, 'docs')).filter((name) => name.endsWith('.md'));
const PAGES = ['README.md', 'CHANGELOG.md', 'CONTRIBUTING.md', ...DOCS.map((name) => `docs/${name}`)];
const FENCE = /^( *)```(\w*)\n([^]*?)^\1```$/gm;

interface Sample {
  readonly page: string;
  readonly text: string;
}

const read = (page: string) => readFileSync(resolve(ROOT, page), 'utf8');
const proseOf = (page: string) => read(page).replace(FENCE, '');

function blocks(...languages: string[]): Sample[] {
  return PAGES.flatMap((page) =>
    [...read(page).matchAll(FENCE)]
      .filter(([, , language = '']) => languages.includes(language))
      .map(([, , , text = '']) => ({ page, text })),
  );
}

/** The first group of each match outside the code blocks. */
function inProse(pattern: RegExp): Sample[] {
  return PAGES.flatMap((page) => [...proseOf(page).matchAll(pattern)].map(([, text = '']) => ({ page, text })));
}

function problemsIn(samples: readonly Sample[], check: (text: string, page: string) => string[]): string[] {
  expect(samples).not.toEqual([]);
  return samples.flatMap(({ page, text }) => check(text, page).map((problem) => `${page}: ${problem}`));
}

describe('YAML', () => {
  const waveRollout = z.object({
    apiVersion: z.literal(API_VERSION),
    metadata: z.object({ name: labelValue }),
    spec: rolloutSpec,
  });

  function check(text: string): string[] {
    return parseAllDocuments(text, { version: '1.1' }).flatMap((document) => {
      if (document.errors.length > 0) return document.errors.map(({ message }) => message);
      const error = document.get('kind') === 'WaveRollout' && waveRollout.safeParse(document.toJS()).error;
      return error ? [z.prettifyError(error)] : [];
    });
  }

  test('parses, and each WaveRollout passes the schema', () => {
    expect(problemsIn(blocks('yaml', 'yml', 'json'), check)).toEqual([]);
  });

  test.each([
    'waves: [',
    `{apiVersion: ${API_VERSION}, kind: WaveRollout, metadata: {name: web}, spec: {waves: [{name: a, sook: 5m}]}}`,
  ])('%s would be caught', (text) => expect(check(text)).not.toEqual([]));
});

describe('TypeScript', () => {
  /** What a sample with no imports of its own may take for granted. */
  const PREAMBLE = `import { JsonPatch } from 'cdk8s';
import {
  Application, ApplicationSet, AppOfApps, Bootstrap, Canary, clusterLabel, Fleet, Manifests, param, ServiceMatrix,
  splitIntoWaves, WaveRollout,
} from 'wavegate';
const fleet = new Fleet({ repoURL: 'https://git.example.com/gitops.git' });
const root = new AppOfApps(fleet, 'given-root');
const rollout = new WaveRollout(root, 'given-rollout', { waves: [{ name: 'canary' }, { name: 'prod' }] });
const source = fleet.source('charts/web');
const app = new Application(root, 'given-app', { source });
const image = 'registry.example.com/wavegate:1';
const clusters = ['eu-1', 'eu-2', 'us-1'];
`;
  const folder = mkdtempSync(join(tmpdir(), 'wavegate-manual-'));
  afterAll(() => {
    vi.unstubAllEnvs();
    rmSync(folder, { recursive: true });
  });
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
  writeFileSync(join(folder, 'package.json'), '{"type":"module"}');
  writeFileSync(
    join(folder, 'tsconfig.json'),
    JSON.stringify({ extends: join(ROOT, 'tsconfig.json'), include: ['*.ts'] }),
  );

  function write(name: string, text: string): string {
    const whole = /^import /m.test(text) ? text : `${PREAMBLE}{\n${text}}\nfleet.synth();\n`;
    // The source of the package's entry point, because lib/ may be older.
    const entry = JSON.stringify(join(ROOT, 'generator/index.js'));
    writeFileSync(join(folder, `${name}.ts`), whole.replaceAll("from 'wavegate'", `from ${entry}`));
    return name;
  }

  const samples = blocks('ts', 'typescript').map(({ page, text }, at) =>
    write(`${page.replace(/\W/g, '-')}-${at}`, text),
  );
  const misspelt = write('misspelt', "new Application(root, 'web', { source, rolout: rollout });\n");

  async function synthesise(name: string): Promise<string[]> {
    const outdir = join(folder, name);
    vi.stubEnv('CDK8S_OUTDIR', outdir);
    await import(join(folder, `${name}.ts`));
    return readdirSync(outdir);
  }

  test('type-checks, which a misspelt prop does not', () => {
    const tsc = join(ROOT, 'node_modules/.bin/tsc');
    const { stdout } = spawnSync(tsc, ['--pretty', 'false'], { cwd: folder, encoding: 'utf8' });
    expect(samples).not.toEqual([]);
    expect(stdout.trim().split('\n')).toEqual([expect.stringMatching(`^${misspelt}.ts.*'rolout'`)]);
  });

  test.each(samples)('%s synthesises', async (name) => expect(await synthesise(name)).toContain('apps'));

  test('a misspelt prop would not synthesise', () => expect(synthesise(misspelt)).rejects.toThrow('"rolout"'));
});

describe('command lines', async () => {
  const program = await createProgram([]);
  await Promise.all(program.commands.map(loadCommand));
  /** From where a shell would run it, to the end of that command. */
  const INVOCATION = /(?:^|[|;&(]|\bkubectl|\bnpx|\btime) *wavegate +([^|;&)>#\n]+)/gm;

  function check(text: string): string[] {
    return [...text.replaceAll('\\\n', ' ').matchAll(INVOCATION)].flatMap(([, line = '']) => {
      const words = line
        .replace(/'[^']*'|"[^"]*"/g, 'TEXT')
        .split(/[\s[\]()=]+/)
        .filter(Boolean);
      const [name, first] = words;
      const command = program.commands.find((each) => each.name() === name);
      if (!command && !name?.startsWith('-')) return [`${line}: no command ${name}`];

      const options = [...(command?.options ?? []), ...program.options];
      const problems = words.flatMap((word, at) => {
        if (!/^--?[a-z]/i.test(word) || word === '--help') return [];
        const option = options.find(({ long, short }) => word === long || word === short);
        if (!option) return [`${line}: no flag ${word}`];
        const value = words[at + 1];
        return value && option.argChoices?.includes(value) === false ? [`${line}: ${word} cannot be ${value}`] : [];
      });
      const refused = first && command?.registeredArguments[0]?.argChoices?.includes(first) === false;
      return refused ? [...problems, `${line}: no argument ${first}`] : problems;
    });
  }

  test('use only commands and flags that exist', () => {
    // The manual often leaves out the program's name, as in `promote --full`.
    const short = new RegExp(`^(?=(${program.commands.map((each) => each.name()).join('|')}) .*-)`);
    const inline = inProse(/`([^`\n]+)`/g).map(({ page, text }) => ({
      page,
      text: text.replace(short, 'wavegate ').replace(/\\\||[()]/g, ' '),
    }));
    const typed = blocks('console').map(({ page, text }) => ({
      page,
      text: text.match(/(?<=^\$ ).*/gm)?.join('\n') ?? '',
    }));
    expect(problemsIn([...blocks('sh', 'bash'), ...typed, ...inline], check)).toEqual([]);
  });

  test.each([
    'wavegate statsu web',
    'git push && wavegate wait web --timout 1h',
    'kubectl wavegate status -o wide',
    'echo "$(wavegate monitoring rules)"',
  ])('%s would be caught', (text) => expect(check(text)).toHaveLength(1));
});

describe('links', () => {
  const anchorsOf = (page: string) =>
    [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, heading = '']) =>
      heading
        .toLowerCase()
        .replace(/[^\p{L}\d_ -]/gu, '')
        .replaceAll(' ', '-'),
    );

  function check(link: string, page: string): string[] {
    const [path, anchor] = link.split('#');
    const target = path ? resolve(ROOT, dirname(page), path) : resolve(ROOT, page);
    if (!existsSync(target)) return [`${link}: no such file`];
    return anchor === undefined || anchorsOf(target).includes(anchor) ? [] : [`${link}: no such heading`];
  }

  test('lead to files and headings that exist', () => {
    expect(problemsIn(inProse(/\]\((?![a-z]+:)([^)\s]+)\)/g), check)).toEqual([]);
  });

  test.each(['nowhere.md', 'docs/cli.md#nowhere', '#nowhere'])('%s would be caught', (link) =>
    expect(check(link, 'README.md')).toHaveLength(1),
  );
});
