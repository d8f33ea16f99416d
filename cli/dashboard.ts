import { InvalidArgumentError, type Command } from 'commander';
import { findArgoCdUrl, webBase } from '../dashboard/argocd-url.js';
import { serveDashboard } from '../dashboard/server.js';
import { connection } from './connection.js';
import { integer } from './flag-values.js';

interface Flags {
  readonly port: number;
  readonly allNamespaces?: boolean;
  readonly argocdUrl?: string;
}

function webAddress(text: string): string {
  const base = webBase(text);
  if (base === undefined) throw new InvalidArgumentError('Write an address that starts with https:// or http://.');
  return base;
}

export function define(command: Command): void {
  command
    .description('Serve a page on 127.0.0.1 that shows and steers rollouts, with the rights of your kubeconfig.')
    .option('--port <port>', 'port to listen on; 0 picks a free one', integer(0, 65_535), 0)
    .option('-A, --all-namespaces', 'show the rollouts of every namespace')
    .option('--argocd-url <url>', "Argo CD's UI, for links to members (default: `url` in argocd-cm)", webAddress)
    .action(async ({ port, allNamespaces, argocdUrl }: Flags) => {
      const { client, namespace } = connection(command);
      const link = await serveDashboard({
        client,
        port,
        namespace: allNamespaces ? undefined : namespace,
        argoCdUrl: argocdUrl ?? (await findArgoCdUrl(client, namespace)),
      });
      process.stdout.write(`${link}\n`);
      process.stderr.write('Open this link. Whoever has it can steer as you until you press Ctrl-C.\n');
    });
}
