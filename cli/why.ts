import type { Command } from 'commander';
import { diagnose } from '../operator/why.js';
import { connection } from './connection.js';
import { outputOption, printDocument, type Format } from './output/documents.js';
import { paintFor, print } from './output/text.js';
import { renderDiagnosis } from './output/why-view.js';

export function define(command: Command): void {
  command
    .description('Say where a member stands: its wave, what blocks it, since when, and the cure.')
    .argument('<app>', 'name of an Application, or NAMESPACE/NAME as Argo CD shows it')
    .addOption(outputOption())
    .action(async (app: string, { output }: { output?: Format }) => {
      const { client, namespace } = connection(command);
      const [, qualifier = namespace, name = app] = /^([^/]+)\/([^/]+)$/.exec(app) ?? [];
      const diagnosis = await diagnose(client, { namespace: qualifier, name });
      if (output) printDocument(diagnosis, output);
      else print(renderDiagnosis(diagnosis, { paint: paintFor(process.stdout), now: Date.now() }));
    });
}
