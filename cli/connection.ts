import type { Command } from 'commander';
import { DEFAULT_NAMESPACE } from '../api/names.js';
import { connect, type KubeClient } from '../webhook/kube/client.js';

export interface ConnectionOptions {
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly namespace?: string;
}

/** The cluster and namespace that `--kubeconfig`, `--context` and `-n` choose. */
export function connection(command: Command): { client: KubeClient; namespace: string } {
  const options = command.optsWithGlobals<ConnectionOptions>();
  const client = connect(options);
  return { client, namespace: options.namespace || client.namespace || DEFAULT_NAMESPACE };
}
