import { readFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { Api } from './api.js';
import type { ArgoCd } from './argocd.js';
import { connectControl, type Control } from './control.js';
import type { Replica } from './wavegate.js';

/** What the owner of a lab writes into its folder once it is up. */
export interface Descriptor {
  dir: string;
  /** An admin's. */
  kubeconfig: string;
  /** For the ServiceAccount that Wavegate runs as. */
  wavegateKubeconfig: string;
  /** The load balancer in front of the replicas. */
  webhookUrl: string;
  /** Spare ones included. */
  replicas: Replica[];
  argocd?: ArgoCd;
}

export interface Lab extends Descriptor {
  api: Api;
  control: Control;
}

export const descriptorFile = (dir: string): string => join(dir, 'lab.json');
export const controlSocket = (dir: string): string => join(dir, 'control.sock');

/** Joins the lab that another process runs in this folder. */
export async function attachLab(folder: string): Promise<Lab> {
  const dir = resolve(folder);
  const control = connectControl(controlSocket(dir));
  try {
    await control.now();
    const descriptor = JSON.parse(await readFile(descriptorFile(dir), 'utf8')) as Descriptor;
    return { ...descriptor, control, api: Api.connect(descriptor.kubeconfig) };
  } catch (error) {
    throw new Error(`No lab is running in ${dir}. Start one with: npm run lab -- --dir ${dir}`, { cause: error });
  }
}
