import { Option, type Command } from 'commander';
import type { LabelSelector } from '../api/rollout-spec.js';
import { appOption } from './flag-values.js';
import { parseSelector } from './label-selector.js';
import { send, steeringCommand } from './steering.js';

export function define(command: Command): void {
  steeringCommand(command)
    .description('End an exclusion early. With neither --selector nor --app, end all of them.')
    .addOption(
      new Option('-l, --selector <selector>', 'the exclusion that was given with this selector')
        .argParser(parseSelector)
        .conflicts('app'),
    )
    .addOption(appOption('the exclusion of this member'))
    .action((_name: string, { app, selector }: { app?: string; selector?: LabelSelector }) =>
      send(command, { verb: 'include', app, selector }),
    );
}
