import type { X509Certificate } from 'node:crypto';
import {
  covers,
  expiresAt,
  hostsOf,
  issueCa,
  issueCertificate,
  issuedAt,
  parseBundle,
  parsePair,
  signedBy,
  type KeyPair,
} from './certificates.js';

export interface Lifetimes {
  readonly certificateMs: number;
  readonly caMs: number;
}

/** The keys of the Secret, in PEM. This is a stored format: later releases must read it. */
export interface Stored {
  /** The CA that signs, then the earlier ones that are still trusted. It is the caBundle. */
  readonly 'ca.crt': string;
  readonly 'ca.key': string;
  readonly 'tls.crt': string;
  readonly 'tls.key': string;
}

export interface RenewalInput {
  readonly stored: Partial<Stored>;
  /** CAs whose certificates some replica may be serving, in case the Secret has lost them. */
  readonly inUse: string;
  readonly hosts: readonly string[];
  readonly lifetimes: Lifetimes;
  readonly now: number;
}

/** Time for every replica to move on from a replaced CA. It is short, so that replacing a leaked CA also revokes it. */
const overlapMs = ({ caMs }: Lifetimes) => Math.min(3_600_000, caMs / 3);

/** Time for every API server to load a new caBundle, before a certificate depends on it. */
export const propagationMs = ({ caMs, certificateMs }: Lifetimes) => Math.min(10_000, caMs / 12, certificateMs / 12);

/** With a third of its own life left, so that replicas set to different lifetimes agree. */
const renewalTime = (certificate: X509Certificate) =>
  expiresAt(certificate) - (expiresAt(certificate) - issuedAt(certificate)) / 3;

/** What the Secret should hold now, and when that next changes. Whatever is still good is returned as it came. */
export async function renew({
  stored,
  inUse,
  hosts,
  lifetimes,
  now,
}: RenewalInput): Promise<{ stored: Stored; dueAt: number }> {
  let ca: KeyPair = { cert: stored['ca.crt'] ?? '', key: stored['ca.key'] ?? '' };
  let authority = parsePair(ca);
  let earlier = parseBundle(ca.cert).slice(1);
  if (!authority?.ca || now >= renewalTime(authority)) {
    earlier = parseBundle(ca.cert + inUse);
    ca = await issueCa(now, lifetimes.caMs);
    authority = parsePair(ca)!;
  }
  const overlapEnd = issuedAt(authority) + overlapMs(lifetimes);
  earlier = earlier.filter((old) => now < Math.min(overlapEnd, expiresAt(old)));

  let pair: KeyPair = { cert: stored['tls.crt'] ?? '', key: stored['tls.key'] ?? '' };
  const current = parsePair(pair);
  const missing = hosts.filter((host) => !current || !covers(current, host));
  if (!current || missing.length > 0 || !signedBy(current, authority) || now >= renewalTime(current)) {
    // Replicas may be reached by different hosts. Dropping another's would have them reissue in turn for ever.
    const signer = { cert: authority.toString(), key: ca.key };
    pair = await issueCertificate(
      signer,
      [...(current ? hostsOf(current) : []), ...missing],
      now,
      lifetimes.certificateMs,
    );
  }

  const bundle = [...new Set([authority, ...earlier].map((certificate) => certificate.toString()))].join('');
  return {
    stored: { 'ca.crt': bundle, 'ca.key': ca.key, 'tls.crt': pair.cert, 'tls.key': pair.key },
    dueAt: Math.min(renewalTime(authority), renewalTime(parsePair(pair)!), earlier.length > 0 ? overlapEnd : Infinity),
  };
}
