// node-forge only issues. Keys are made, and certificates are read, by node:crypto, which is far faster.
import forge from 'node-forge';
import { createPrivateKey, generateKeyPair, randomBytes, X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import { promisify } from 'node:util';
import { NAME } from '../../api/names.js';

/** Certificates start this long before they are issued, for API servers whose clocks are behind. */
const BACKDATE_MS = 3_600_000;

/** In PEM. `cert` may go on with the rest of a chain. */
export interface KeyPair {
  readonly cert: string;
  readonly key: string;
}

export function issueCa(now: number, lifetimeMs: number): Promise<KeyPair> {
  // CAs that are trusted side by side need different names.
  return issue(`${NAME}-ca-${randomBytes(4).toString('hex')}`, now, lifetimeMs, [
    { name: 'basicConstraints', critical: true, cA: true, pathLenConstraint: 0 },
    { name: 'keyUsage', critical: true, keyCertSign: true },
  ]);
}

export function issueCertificate(
  ca: KeyPair,
  hosts: readonly string[],
  now: number,
  lifetimeMs: number,
): Promise<KeyPair> {
  const extensions = [
    { name: 'basicConstraints', critical: true, cA: false },
    { name: 'keyUsage', critical: true, digitalSignature: true, keyEncipherment: true },
    { name: 'extKeyUsage', serverAuth: true },
    {
      name: 'subjectAltName',
      altNames: hosts.map((host) => (isIP(host) ? { type: 7, ip: host } : { type: 2, value: host })),
    },
  ];
  return issue(NAME, now, lifetimeMs, extensions, ca);
}

async function issue(
  commonName: string,
  now: number,
  lifetimeMs: number,
  extensions: object[],
  ca?: KeyPair,
): Promise<KeyPair> {
  const { publicKey, privateKey } = await promisify(generateKeyPair)('rsa', {
    modulusLength: 2048,
    publicKeyEncoding: { type: 'spki', format: 'pem' },
    privateKeyEncoding: { type: 'pkcs8', format: 'pem' },
  });
  const { pki, md } = forge;
  const certificate = pki.createCertificate();
  certificate.publicKey = pki.publicKeyFromPem(publicKey);
  // Go refuses a serial number that is negative or starts with a zero byte.
  certificate.serialNumber = `01${randomBytes(15).toString('hex')}`;
  certificate.validity.notBefore = new Date(now - BACKDATE_MS);
  certificate.validity.notAfter = new Date(now + lifetimeMs);
  certificate.setSubject([{ name: 'commonName', value: commonName }]);
  certificate.setIssuer((ca ? pki.certificateFromPem(ca.cert) : certificate).subject.attributes);
  certificate.setExtensions([...extensions, { name: 'subjectKeyIdentifier' }]);
  certificate.sign(pki.privateKeyFromPem(ca?.key ?? privateKey), md.sha256.create());
  return { cert: new X509Certificate(pki.certificateToPem(certificate)).toString(), key: privateKey };
}

/** The certificates in a PEM bundle, without those that are damaged. */
export function parseBundle(pem: string): X509Certificate[] {
  return (pem.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? []).flatMap((block) => {
    try {
      return [new X509Certificate(block)];
    } catch {
      return [];
    }
  });
}

/** The first certificate, if it is whole and the key is its own. */
export function parsePair({ cert, key }: KeyPair): X509Certificate | undefined {
  try {
    const certificate = new X509Certificate(cert);
    return certificate.checkPrivateKey(createPrivateKey(key)) ? certificate : undefined;
  } catch {
    return undefined;
  }
}

export const expiresAt = (certificate: X509Certificate) => Date.parse(certificate.validTo);

/** Only true of certificates issued here. */
export const issuedAt = (certificate: X509Certificate) => Date.parse(certificate.validFrom) + BACKDATE_MS;

export const signedBy = (certificate: X509Certificate, ca: X509Certificate) =>
  certificate.checkIssued(ca) && certificate.verify(ca.publicKey);

export function covers(certificate: X509Certificate, host: string): boolean {
  return (isIP(host) ? certificate.checkIP(host) : certificate.checkHost(host, { subject: 'never' })) !== undefined;
}

export function hostsOf(certificate: X509Certificate): string[] {
  return [...(certificate.subjectAltName ?? '').matchAll(/(?:DNS|IP Address):([^,]+)/g)].map((match) => match[1]!);
}

/** Whether a client that trusts `bundle` accepts `chain` now. */
export function trusts(bundle: string, chain: string, now: number): boolean {
  const roots = parseBundle(bundle).filter((root) => expiresAt(root) > now);
  for (const link of parseBundle(chain)) {
    if (expiresAt(link) <= now) return false;
    if (roots.some((root) => root.raw.equals(link.raw) || signedBy(link, root))) return true;
  }
  return false;
}
