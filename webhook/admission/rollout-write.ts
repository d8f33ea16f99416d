import { parseCommand } from '../../api/commands.js';
import { COMMAND_PREFIX } from '../../api/names.js';
import type { RolloutObject } from '../../api/rollout-status.js';
import { Refusal } from './refusal.js';
import type { AdmissionRequest } from './review.js';

/** A WaveRollout's annotations, with each new command signed by the authenticated user who sent it. */
export function signCommands(request: AdmissionRequest): Record<string, string> {
  const written = (request.object as RolloutObject).metadata.annotations ?? {};
  const live = request.oldObject as RolloutObject | null | undefined;
  const entries = Object.entries(written).flatMap(([key, text]): [string, string][] => {
    if (!key.startsWith(COMMAND_PREFIX) || text === live?.metadata.annotations?.[key]) return [[key, text]];
    // A command on a new object comes from a backup or a copy, and was meant for another time.
    if (!live) return [];
    const command = parseCommand(text);
    if ('problem' in command) throw new Refusal(`the annotation ${key} is not a steering command: ${command.problem}`);
    return [[key, JSON.stringify({ ...command, by: request.userInfo.username })]];
  });
  return Object.fromEntries(entries);
}
