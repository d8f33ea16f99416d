import { createHash } from 'node:crypto';
import type { Command } from '../api/commands.js';
import type { PendingChange, RolloutObject, WaveStatus } from '../api/rollout-status.js';
import { UnknownName } from './near-names.js';

export type Approval = Extract<Command, { verb: 'approve' }>;

/** A short name for what an approval would cover. Any newer spec or commit gives another. */
export function changeId({ digest, revisions = {} }: PendingChange): string {
  const pins = Object.entries(revisions).sort(([a], [b]) => (a < b ? -1 : 1));
  return createHash('sha256')
    .update(JSON.stringify([digest, pins]))
    .digest('hex')
    .slice(0, 12);
}

export function waveNamed({ metadata, status }: RolloutObject, name: string): WaveStatus {
  const waves = status?.waves ?? [];
  const wave = waves.find((each) => each.name === name);
  if (wave) return wave;
  throw new UnknownName(
    `rollout ${metadata.name} has no wave "${name}"`,
    name,
    waves.map((each) => each.name),
  );
}

/**
 * The command that approves what this copy of the rollout shows, for the wave named or else the first that needs it.
 * With `change`, only if that is still what is held.
 */
export function approvalOf(
  rollout: RolloutObject,
  { wave: name, change }: { readonly wave?: string; readonly change?: string } = {},
): Approval {
  const waves = name === undefined ? (rollout.status?.waves ?? []) : [waveNamed(rollout, name)];
  const due = waves.flatMap(({ name: wave, pending }): Approval[] =>
    pending ? [{ verb: 'approve', wave, change: pending }] : [],
  );
  if (due.length === 0)
    throw new Error(
      name === undefined
        ? `no wave of rollout ${rollout.metadata.name} needs approval`
        : `wave ${name} does not need approval`,
    );
  const approval = due.find((each) => change === undefined || changeId(each.change) === change);
  if (!approval)
    throw new Error(
      `change ${change} is not what is held now; look again with \`wavegate diff ${rollout.metadata.name}\``,
    );
  return approval;
}
