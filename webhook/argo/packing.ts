import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { applyDelta, createDelta, getDeltaTargetSize } from 'fossil-delta';

/** Several times the largest object that etcd stores, and far too little for a crafted record to exhaust memory. */
export const MAX_UNPACKED_BYTES = 8 * 1024 * 1024;
/** Below this size a delta saves too little to be worth its time. */
const DELTA_FROM_BYTES = 2048;

/** Stores a value in little space, by referring to the text that it shares with `base`. */
export function pack(value: unknown, base: string): string {
  const bytes = Buffer.from(JSON.stringify(value));
  const asDelta = bytes.length >= DELTA_FROM_BYTES;
  const stored = asDelta ? createDelta(Buffer.from(base), bytes) : bytes;
  return `${asDelta ? 'd' : 'j'}${deflateRawSync(stored).toString('base64')}`;
}

/** The value that `pack` stored. Throws if the text is damaged or `base` is another. */
export function unpack(text: string, base: string): unknown {
  const stored = inflateRawSync(Buffer.from(text.slice(1), 'base64'), { maxOutputLength: MAX_UNPACKED_BYTES });
  if (text.startsWith('j')) return JSON.parse(stored.toString());
  if (getDeltaTargetSize(stored) > MAX_UNPACKED_BYTES) throw new Error('too large');
  return JSON.parse(Buffer.from(applyDelta<Uint8Array>(Buffer.from(base), stored)).toString());
}
