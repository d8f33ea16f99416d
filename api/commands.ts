import { z } from 'zod';
import { labelSelector } from './rollout-spec.js';
import { pendingChange } from './rollout-status.js';

const app = z.string().min(1).max(253).optional();
/** The authenticated user. The webhook writes it, over anything that the sender put there. */
const by = z.string().optional();

/** What an operator can tell a rollout to do. A command travels as an annotation on the WaveRollout. */
export const command = z.discriminatedUnion('verb', [
  z.strictObject({ by, verb: z.enum(['pause', 'resume', 'rollback', 'retry', 'recheck']) }),
  z.strictObject({ by, verb: z.literal('approve'), wave: z.string().max(63), change: pendingChange }),
  z.strictObject({
    by,
    verb: z.literal('promote'),
    app,
    full: z.boolean().optional(),
    /** `status.since` as it was shown. If the rollout has gone on to another wait, that one is not skipped. */
    since: z.string().max(40).optional(),
  }),
  z.strictObject({
    by,
    verb: z.literal('discard'),
    app,
    forget: z.boolean().optional(),
    /** Stands for the held specs as they were shown. If others are held by now, none is discarded. */
    shown: z.string().max(40).optional(),
  }),
  z.strictObject({
    by,
    verb: z.literal('exclude'),
    selector: labelSelector.optional(),
    app,
    reason: z.string().min(1).max(256),
    until: z.iso.datetime(),
  }),
  z.strictObject({ by, verb: z.literal('include'), selector: labelSelector.optional(), app }),
]);

export type Command = z.infer<typeof command>;

/** The command in an annotation's value, or what is wrong with it. */
export function parseCommand(text: string): Command | { readonly problem: string } {
  try {
    const parsed = command.safeParse(JSON.parse(text));
    return parsed.success ? parsed.data : { problem: z.prettifyError(parsed.error) };
  } catch {
    return { problem: 'it is not JSON' };
  }
}
