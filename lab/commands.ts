import { join } from 'node:path';
import type { Lab } from './attach.js';
import type { Program } from './programs.js';
import { run, type RunOptions, type RunResult } from './run.js';
import { WAVEGATE_CLI } from './wavegate.js';

export type Command = (args: string[], options?: RunOptions) => Promise<RunResult>;

/** The real command-line tools, as an admin of the lab, reading and writing none of the user's own settings. */
export function labCommands(lab: Lab, defaults: RunOptions = {}) {
  const home = join(lab.dir, 'home');
  const runAs = (file: string, args: string[], options?: RunOptions, env?: Record<string, string>) =>
    run(file, args, {
      ...defaults,
      ...options,
      env: {
        KUBECONFIG: lab.kubeconfig,
        KUBECACHEDIR: join(home, 'kube'),
        HELM_CACHE_HOME: join(home, 'helm', 'cache'),
        HELM_CONFIG_HOME: join(home, 'helm', 'config'),
        HELM_DATA_HOME: join(home, 'helm', 'data'),
        ARGOCD_CONFIG_DIR: join(home, 'argocd'),
        ...env,
        ...options?.env,
      },
    });
  const command =
    (program: Program): Command =>
    async (args, options) =>
      runAs(await lab.control.program(program), args, options);

  const argocd: Command = async (args, options) => {
    const server = lab.argocd?.server;
    if (!server) throw new Error('This lab runs no argocd-server');
    const env = { ARGOCD_SERVER: server.address, ARGOCD_AUTH_TOKEN: server.token, ARGOCD_OPTS: '--plaintext' };
    return runAs(await lab.control.program('argocd'), args, options, env);
  };
  const wavegate: Command = (args, options) => runAs(process.execPath, [WAVEGATE_CLI, ...args], options);
  return {
    kubectl: command('kubectl'),
    pinnedKubectl: command('pinned-kubectl'),
    helm3: command('helm3'),
    helm4: command('helm4'),
    argocd,
    wavegate,
  };
}

/** What to tell someone who wants to look around. */
export async function accessInstructions(lab: Lab): Promise<string> {
  return [
    `  export KUBECONFIG=${lab.kubeconfig}`,
    `  ${await lab.control.program('kubectl')} get applications`,
    `Logs are in ${join(lab.dir, 'log')}.`,
  ].join('\n');
}
