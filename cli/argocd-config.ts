import type { Command } from 'commander';
import { argoCdConfig } from '../generator/argocd/config.js';
import { toYaml } from '../generator/yaml.js';
import { manifestFormatOption } from './flag-values.js';

export function define(command: Command): void {
  command
    .description("Print a patch for argocd-cm that lets Argo CD's UI show and steer WaveRollouts. It reads no cluster.")
    .addOption(manifestFormatOption())
    .addHelpText(
      'after',
      '\nExample:\n  kubectl -n argocd patch configmap argocd-cm --patch "$(wavegate argocd-config)"',
    )
    .action(({ output }: { output: 'yaml' | 'json' }) => {
      const patch = { data: argoCdConfig() };
      process.stdout.write(output === 'json' ? `${JSON.stringify(patch, null, 2)}\n` : toYaml(patch));
    });
}
