import type { Command } from 'commander';
import type { LabelSelector } from '../api/rollout-spec.js';
import { appOption, selectorOption } from './flag-values.js';
import { send, steeringCommand } from './steering.js';

export function define(command: Command): void {
  steeringCommand(command)
    .description('End an exclusion early. With neither --selector nor --app, end all of them.')
    .addOption(selectorOption('the exclusion that was given with this selector'))
    .addOption(appOption('the exclusion of this member'))
    .action((_name: string, { app, selector }: { app?: string; selector?: LabelSelector }) =>
      send(command, { verb: 'include', app, selector }),
    );
}
