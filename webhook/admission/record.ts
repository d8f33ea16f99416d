import { z } from 'zod';
import { HOLD_ANNOTATION } from '../../api/names.js';
import type { Application, Spec } from '../argo/application.js';
import { MAX_UNPACKED_BYTES, pack, unpack } from '../argo/packing.js';
import { autoSyncs, canonicalText, digestOf } from '../argo/spec.js';
import { applyEdits, startsWith, type Edit } from './edits.js';
import { Refusal } from './refusal.js';

/** The version of the hold record's format. A release reads every version up to its own. */
const FORMAT = 'v1';
export const AUTOMATED = ['syncPolicy', 'automated'] as const;

const fieldPaths = z.array(z.array(z.string()));
const ownership = z.object({ manager: z.string(), operation: z.string(), gained: fieldPaths, lost: fieldPaths });

const part = z.object({
  writer: z.string(),
  /** Written by the member's ApplicationSet or parent, which can be asked whether it has finished. */
  byOwner: z.boolean().optional(),
  edits: z.custom<readonly Edit[]>(
    (edits) => Array.isArray(edits) && edits.every((edit: Partial<Edit> | null) => Array.isArray(edit?.path)),
  ),
  /** How the write would have changed `managedFields` under `spec`. */
  ownership: z.array(ownership),
  /** Rejected by an operator, and kept so that it is recognised when the writer sends it again. */
  discarded: z.boolean().optional(),
  /** Took the place of a discarded part, and still contains some of it. */
  revives: z.boolean().optional(),
});

const change = z.object({
  /** One part for each writer. No two parts that are not discarded edit the same field. */
  parts: z.array(part),
  /** The last-applied annotation as the writers left it. */
  lastApplied: z.string().optional(),
});

const record = change.extend({
  /** Whether auto-sync was on when the record was written. */
  autoSync: z.boolean(),
  /** The change as it stood when a batch began, for `onNewChange: Finish`. */
  pinned: change.extend({ batch: z.string(), reverted: z.boolean().optional() }).optional(),
});

export type Ownership = z.infer<typeof ownership>;
export type Part = z.infer<typeof part>;
export type Change = z.infer<typeof change>;
export type HoldRecord = Omit<z.infer<typeof record>, 'autoSync'>;

/** What a member's hold annotation contains. With neither field, it has none. */
export interface Reading {
  readonly record?: HoldRecord;
  /** Why the annotation cannot be used. */
  readonly corrupt?: string;
}

export const activeParts = (held: Change | undefined): Part[] =>
  held?.parts.filter(({ discarded }) => !discarded) ?? [];

export const editsOf = (parts: readonly Part[]): Edit[] => parts.flatMap(({ edits }) => edits);

export const withParts = (spec: Spec, parts: readonly Part[]): Spec => applyEdits(spec, editsOf(parts));

/** The live spec that a record's edits are relative to. Auto-sync can be switched off under a held change. */
const baseOf = (spec: Spec) => canonicalText(applyEdits(spec, [{ path: AUTOMATED }]));

/** Ties a record to one object and one live spec, so that a copy or a backup of it is never released. */
const sealOf = (app: Application, base: string) => digestOf(`${app.metadata.uid}${base}`);

/** The record without its edits to auto-sync, so that releasing it does not undo an operator's switching that off. */
export function withoutAutoSyncEdits(held: HoldRecord): HoldRecord {
  const strip = <C extends Change>(from: C): C => ({
    ...from,
    parts: from.parts.map((each) => ({
      ...each,
      edits: each.edits.filter(({ path }) => !startsWith(path, AUTOMATED)),
    })),
  });
  return { ...strip(held), pinned: held.pinned && strip(held.pinned) };
}

/** Refuses a record that could not be read back. Each edit repeats its path, so a record can far outgrow its write. */
function refuseOversized(held: HoldRecord): void {
  const refuseAbove = (bytes: number) => {
    if (bytes <= MAX_UNPACKED_BYTES) return;
    throw new Refusal(
      `the change is too large to hold: its record would take over ${MAX_UNPACKED_BYTES / 1024 / 1024} MiB. ` +
        'Make it in smaller steps, or move inline values to a file in Git.',
    );
  };
  let length = 0;
  const text = JSON.stringify(held, (_key, value: unknown) => {
    refuseAbove((length += typeof value === 'string' ? value.length : 1));
    return value;
  });
  refuseAbove(Buffer.byteLength(text));
}

/** The annotation's value. It depends on nothing but its arguments, so a write that is sent again changes nothing. */
export function encodeRecord(held: HoldRecord, app: Application): string {
  const base = baseOf(app.spec);
  const stored = { ...held, autoSync: autoSyncs(app.spec) };
  refuseOversized(stored);
  return `${FORMAT}.${sealOf(app, base)}.${pack(record.parse(stored), base)}`;
}

export function readRecord(app: Application): Reading {
  const text = app.metadata.annotations?.[HOLD_ANNOTATION];
  if (text === undefined) return {};
  const [, format, seal, packed = ''] = /^(v\d+)\.(\w+)\.(.*)$/.exec(text) ?? [];
  if (!format) return { corrupt: 'it is not a hold record' };
  if (format !== FORMAT) return { corrupt: `its format, ${format}, is newer than this release of Wavegate` };
  const base = baseOf(app.spec);
  if (seal !== sealOf(app, base)) return { corrupt: 'it was made for another object or another live spec' };
  try {
    const { autoSync, ...held } = record.parse(unpack(packed, base));
    return { record: autoSync && !autoSyncs(app.spec) ? withoutAutoSyncEdits(held) : held };
  } catch {
    return { corrupt: 'it is damaged or too large' };
  }
}
