import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { covers, parseBundle, trusts } from '../../../webhook/tls/certificates.js';
import { renew, type RenewalInput, type Stored } from '../../../webhook/tls/renewal.js';

const DAY = 86_400_000;
const START = Date.parse('2020-01-01T00:00:00Z');
const HOST = 'wavegate.argocd.svc';

// As release 0.1.0 wrote it, at START. Never regenerate it. Its keys guard nothing, and have expired.
const secret = JSON.parse(readFileSync(new URL('fixtures/expired-secret-v1.json', import.meta.url), 'utf8')) as {
  data: Record<string, string>;
};
const first = Object.fromEntries(
  Object.entries(secret.data).map(([key, value]) => [key, atob(value)]),
) as unknown as Stored;

const at = (day: number, input: Partial<RenewalInput> = {}) =>
  renew({
    stored: first,
    inUse: '',
    hosts: [HOST],
    lifetimes: { certificateMs: 90 * DAY, caMs: 1825 * DAY },
    now: START + day * DAY,
    ...input,
  });

describe('the stored certificate', () => {
  test('is read as the first release wrote it, and left alone until a third of its life remains', async () => {
    expect(await at(59)).toEqual({ stored: first, dueAt: START + 60 * DAY });
  });

  test('is then renewed under the same CA', async () => {
    const { stored, dueAt } = await at(60);
    expect(stored['ca.crt']).toBe(first['ca.crt']);
    expect(trusts(stored['ca.crt'], stored['tls.crt'], START + 149 * DAY)).toBe(true);
    expect(dueAt).toBe(START + 120 * DAY);
  });

  test('is left alone by a replica with other lifetimes', async () => {
    expect((await at(1, { lifetimes: { certificateMs: 900 * DAY, caMs: 9000 * DAY } })).stored).toEqual(first);
  });

  test('gains hosts and keeps those of other replicas', async () => {
    const { stored } = await at(1, { hosts: ['127.0.0.1', '::1'] });
    const again = (await at(2, { stored, hosts: ['gate.example.com'] })).stored;
    const certificate = new X509Certificate(again['tls.crt']);
    expect([HOST, '127.0.0.1', '::1', 'gate.example.com'].filter((host) => !covers(certificate, host))).toEqual([]);
    expect((await at(3, { stored: again })).stored).toEqual(again);
  });

  test.each(['ca.crt', 'ca.key', 'tls.crt', 'tls.key'])(
    'is repaired when %s is damaged, and the old one stays trusted',
    async (key) => {
      const { stored } = await at(1, { stored: { ...first, [key]: 'damaged' }, inUse: first['ca.crt'] });
      expect(trusts(stored['ca.crt'], stored['tls.crt'], START + DAY)).toBe(true);
      expect(trusts(stored['ca.crt'], first['tls.crt'], START + DAY)).toBe(true);
      expect((await at(1, { stored })).stored).toEqual(stored);
    },
  );
});

describe('the CA', () => {
  test('is renewed with an hour in which both are trusted', async () => {
    const before = (await at(1216)).stored;
    expect(before['ca.crt']).toBe(first['ca.crt']);

    const { stored, dueAt } = await at(1217, { stored: before });
    expect(parseBundle(stored['ca.crt'])).toHaveLength(2);
    expect(trusts(stored['ca.crt'], before['tls.crt'], dueAt - 1)).toBe(true);
    expect(trusts(before['ca.crt'], stored['tls.crt'], dueAt - 1)).toBe(false);
    expect(dueAt).toBe(START + 1217 * DAY + 3_600_000);

    const after = (await at(0, { stored, now: dueAt, inUse: stored['ca.crt'] })).stored;
    expect(trusts(after['ca.crt'], before['tls.crt'], dueAt)).toBe(false);
    expect(after['tls.crt']).toBe(stored['tls.crt']);
  });

  test('is replaced outright once it has expired', async () => {
    const { stored } = await at(2000);
    expect(parseBundle(stored['ca.crt'])).toHaveLength(1);
    expect(trusts(stored['ca.crt'], stored['tls.crt'], START + 2000 * DAY)).toBe(true);
  });
});

test('an expired certificate is not trusted', () => {
  expect(trusts(first['ca.crt'], first['tls.crt'], START + 91 * DAY)).toBe(false);
});
