import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parse, stringify } from 'yaml';
import { COMMAND_PREFIX } from '../../api/names.js';
import { WAVEGATE_CLI } from '../../lab/wavegate.js';
import { expect, test, type Story } from '../support/harness.js';

/** Runs the binary alongside the test. */
function start(t: Story, args: string[]) {
  const child = spawn(process.execPath, [WAVEGATE_CLI, ...args, '--kubeconfig', t.lab.kubeconfig, '-n', 'argocd'], {
    timeout: 120_000,
  });
  const seen = { stdout: '', stderr: '' };
  child.stdout.on('data', (chunk) => (seen.stdout += chunk));
  child.stderr.on('data', (chunk) => (seen.stderr += chunk));
  return { child, seen, exited: once(child, 'close').then(() => child.exitCode) };
}

/** A kubeconfig that acts as a user who is bound to one of the shipped Roles, or to none. */
async function kubeconfigOf(t: Story, role: string): Promise<string[]> {
  const name = t.name(role);
  await t.apply({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name, namespace: t.namespace } });
  await t.kubectl([
    'create',
    'rolebinding',
    name,
    `--role=wavegate-${role}`,
    `--serviceaccount=${t.namespace}:${name}`,
  ]);
  const { stdout: token } = await t.kubectl(['create', 'token', name, '-n', t.namespace]);
  const config = parse(await readFile(t.lab.kubeconfig, 'utf8')) as { users: { user: object }[] };
  for (const entry of config.users) entry.user = { token: token.trim() };
  await t.writeFiles({ [role]: stringify(config) });
  return ['--kubeconfig', join(t.dir, role)];
}

test('status, why, diff and approve follow a held spec to its end', async ({ t, onTestFinished }) => {
  const members = [
    { name: 'a', wave: 'canary' },
    { name: 'b', wave: 'prod' },
    { name: 'c', wave: 'prod' },
  ];
  const set = (image: string) => t.applicationSet('set', members, { template: { image } });
  const waves = (approval: boolean) => t.rollout({ waves: [{ name: 'canary' }, { name: 'prod', approval }] });
  await t.apply(waves(false), set('web:v1'));
  await t.ready('web:v1', ['a', 'b', 'c']);
  expect(await t.wavegate(['wait', t.id, '--timeout', '1m'])).toMatchObject({
    code: 0,
    stdout: `${t.id}: Complete: 3 members Ready\n`,
  });
  expect(await t.wavegate(['diff', t.id])).toEqual({ code: 0, stdout: '', stderr: 'Nothing is held.\n' });

  const watch = start(t, ['status', t.id, '--watch']);
  onTestFinished(() => void watch.child.kill());
  await t.eventually(async () => expect(watch.seen.stdout).toMatch(/Phase: +Complete/));
  await t.stall('a');
  await t.apply(waves(true), set('web:v2'));
  await t.eventually(async () => expect(watch.seen.stdout).toMatch(/prod +Waiting +0\/2 +- +2 /));
  await t.eventually(async () => expect(watch.seen.stdout).toContain('it is Progressing'));
  const { stdout: why } = await t.wavegate(['why', t.name('b')]);
  expect(why).toMatch(/Wave: +prod\nState: +Held\nHeld: +a change to its spec is held\n/);
  expect(why).toContain(`wave canary has not passed: waiting for ${t.name('a')}`);
  expect(why).toMatch(/Reason: +NotReady, for \d+s\nCure: .*wavegate exclude/);

  const diff = await t.wavegate(['diff', t.id]);
  expect(diff.code).toBe(1);
  expect(diff.stdout).toContain(`wave prod: the same for 2 members, ${t.name('b')}, ${t.name('c')}\n`);
  expect(diff.stdout.match(/^[-+] .*/gm)?.map((line) => line.replace(/ +/, ' '))).toEqual([
    '- value: web:v1',
    '+ value: web:v2',
  ]);
  const idIn = (text: string) => /--change (\w+)/.exec(text)?.[1] ?? '';

  await t.apply(set('web:v3'));
  await t.letGo('a');
  await t.ready('web:v3', ['a']);
  await t.eventually(async () => expect((await t.getRollout()).status?.reason).toBe('NeedsApproval'));
  expect(await t.wavegate(['approve', t.id, '--change', idIn(diff.stdout)])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('is not what is held now'),
  });
  expect((await t.wavegate(['status', t.id, '--members'])).stdout).toMatch(/-c +prod +Held +.*needs approval/);
  expect(await t.wavegate(['wait', t.id, '--timeout', '1s'])).toMatchObject({
    code: 3,
    stderr: expect.stringContaining('timed out after 1s'),
  });
  const { stdout: newer } = await t.wavegate(['diff', t.id, '--wave', 'prod']);
  expect(await t.wavegate(['approve', t.id, '--change', idIn(newer)])).toMatchObject({
    code: 0,
    stdout: `${t.id}: approved wave prod\n`,
  });
  await t.ready('web:v3', ['b', 'c']);
  expect(watch.seen.stdout).not.toContain('\x1b');
});

test('wait sees a commit that Argo CD has not, and tells a halt from an end', async ({ t }) => {
  await t.commitImages({ a: 'web:v1', b: 'web:v1' });
  await t.apply(t.rollout(), t.application('a', { wave: 0 }), t.application('b', { wave: 1 }));
  await t.ready('web:v1', ['a', 'b']);
  await t.eventually(async () => expect((await t.getRollout()).status?.phase).toBe('Complete'));

  const good = await t.commitImages({ a: 'web:v2', b: 'web:v2' });
  expect(await t.wavegate(['wait', t.id, '--timeout', '2m'])).toMatchObject({ code: 0 });
  expect(await t.images()).toEqual({ a: 'web:v2', b: 'web:v2' });

  const bad = await t.commitImages({ a: 'web:bad', b: 'web:bad' });
  expect(await t.wavegate(['wait', t.id, '--timeout', '2m'])).toMatchObject({
    code: 2,
    stdout: expect.stringContaining(`Halted: ${t.name('a')} failed in wave 0`),
  });
  expect((await t.wavegate(['diff', '--app', t.name('b')])).stdout).toContain(
    `@main: ${good.slice(0, 12)} -> ${bad.slice(0, 12)}\n`,
  );
  await t.eventually(async () => expect((await t.getRollout()).status?.waves?.[1]?.held).toBe(1));
  expect(JSON.parse((await t.wavegate(['why', t.name('b'), '-o', 'json'])).stdout)).toMatchObject({
    state: 'Held',
    held: { reason: 'CommitHeld' },
    blocker: { reason: 'MembersFailed', wave: '0' },
    waitsFor: { name: t.name('a'), state: 'Failed' },
    cure: expect.stringContaining('wavegate rollback'),
  });
});

test("wrong names get the near ones, and why gives Argo CD's own error", async ({ t }) => {
  await t.apply(t.rollout(), t.application('broken', { wave: 0 }), t.application('stray', { wave: 0, rollout: 'x' }));
  const failure = async (...args: string[]) => {
    const { code, stderr } = await t.wavegate(args);
    return `${code} ${stderr}`;
  };
  expect(await failure('pause', `${t.id}z`)).toMatch(
    new RegExp(`^1 error: there is no WaveRollout .*did you mean ${t.id}`),
  );
  expect(await failure('why', t.name('brokne'))).toContain(`did you mean ${t.name('broken')}`);
  expect(await failure('promote', t.id, '--app', t.name('brokne'))).toContain(`did you mean ${t.name('broken')}`);
  expect(await failure('diff', t.id, '--wave', '00')).toMatch(/^2 error: there is no wave "00"/);
  expect(await failure('status', '-A')).toContain(
    `no WaveRollout "${t.name('x')}" in namespace argocd, so changes to ${t.name('stray')} stay held`,
  );
  await t.eventually(async () => expect((await t.app('broken')).status?.conditions).toBeDefined());
  expect((await t.wavegate(['why', t.name('broken')])).stdout).toMatch(
    /Argo CD: +ComparisonError: .*app path does not exist/,
  );
});

test('a viewer looks, an operator steers, and each is told what they lack', async ({ t }) => {
  await t.apply(t.rollout());
  const [viewer, operator, nobody] = [
    await kubeconfigOf(t, 'viewer'),
    await kubeconfigOf(t, 'operator'),
    await kubeconfigOf(t, 'nobody'),
  ];
  expect(await t.wavegate(['status', t.id, ...nobody])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Role wavegate-viewer'),
  });
  expect(await t.wavegate(['pause', t.id, ...viewer])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Role wavegate-operator'),
  });
  expect(await t.wavegate(['pause', t.id, ...operator])).toMatchObject({ code: 0, stdout: `${t.id}: paused\n` });
  const { stdout } = await t.wavegate(['status', t.id, '-o', 'yaml', ...viewer]);
  expect(parse(stdout)).toMatchObject({
    status: { paused: { by: `system:serviceaccount:${t.namespace}:${t.name('operator')}` } },
  });
});

test('a command that nobody answers is withdrawn, on a timeout and on Ctrl-C', async ({ t }) => {
  // No Wavegate runs this shard.
  const rollout = t.rollout();
  await t.apply({ ...rollout, metadata: { ...rollout.metadata, labels: { 'wavegate.dev/shard': t.id } } });
  const commands = async () =>
    Object.keys((await t.getRollout()).metadata.annotations ?? {}).filter((key) => key.startsWith(COMMAND_PREFIX));
  expect((await t.wavegate(['status', t.id])).stdout).toContain('Wavegate has not yet observed it');
  expect(await t.wavegate(['retry', t.id, '--timeout', '300ms'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('the command was withdrawn'),
  });
  expect(await commands()).toEqual([]);

  const rollback = start(t, ['rollback', t.id]);
  await t.eventually(async () => expect(await commands()).toHaveLength(1));
  rollback.child.kill('SIGINT');
  expect(await rollback.exited).toBe(130);
  expect(await commands()).toEqual([]);

  const piped = start(t, ['status', t.id, '--watch']);
  piped.child.stdout.destroy();
  expect([await piped.exited, piped.seen.stderr]).toEqual([0, '']);
});
