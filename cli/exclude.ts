import { InvalidArgumentError, type Command } from 'commander';
import type { LabelSelector } from '../api/rollout-spec.js';
import { appOption, durationOption, selectorOption } from './flag-values.js';
import { send, steeringCommand } from './steering.js';

interface Flags {
  readonly app?: string;
  readonly selector?: LabelSelector;
  readonly reason: string;
  readonly for: number;
}

function reasonText(text: string): string {
  if (text.trim() !== '' && text.length <= 256) return text;
  throw new InvalidArgumentError('Write 1 to 256 characters.');
}

export function define(command: Command): void {
  steeringCommand(command)
    .description(
      'Wait for these members no longer. They stay listed, still get their releases in order, and catch up when they can.',
    )
    .addOption(selectorOption('members with these labels, as in kubectl'))
    .addOption(appOption('this one member'))
    .requiredOption('--reason <text>', 'why, for those who find the exclusion', reasonText)
    .addOption(durationOption('--for <duration>', 'how long it lasts, like 4h or 7d', '1d'))
    .action((_name: string, { app, selector, reason, for: lasts }: Flags) => {
      if (app === undefined && !selector) throw new Error('name the members with --selector or --app');
      const until = new Date(Math.ceil((Date.now() + lasts) / 1000) * 1000).toISOString().replace('.000', '');
      return send(command, { verb: 'exclude', app, selector, reason, until });
    });
}
