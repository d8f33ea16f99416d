// Stand-ins for the Argo Rollouts and Flagger controllers: they write what those would, when a test says so.
import type { V1Job } from '@kubernetes/client-node';
import { expect } from 'vitest';
import type { Manifest } from '../../lab/api.js';
import type { Story } from './story.js';

interface Workload extends Manifest {
  spec: { template: { metadata: { annotations: Record<string, string> }; spec: { containers: { image: string }[] } } };
}

const JOB = { apiVersion: 'batch/v1', kind: 'Job' };

function workloadIn(t: Story, namespace: string, kind: 'Rollout' | 'Deployment') {
  const get = () => t.api.get<Workload>(kind, 'web', namespace);
  const tag = async () => (await get()).spec.template.spec.containers[0]?.image.split(':')[1];
  async function received(expected: string) {
    await t.eventually(async () => expect([namespace, await tag()]).toEqual([namespace, expected]));
    return get();
  }
  return { tag, received };
}

export function rolloutsStandIn(t: Story, wave: string) {
  const namespace = t.name(wave);
  const { tag, received } = workloadIn(t, namespace, 'Rollout');
  return {
    tag,
    /** Once the Rollout has this tag: points the canary Service at it, sets the weights, and reports the phase. */
    async report(expected: string, phase: 'Paused' | 'Degraded' | 'Healthy', weight = 0) {
      const { metadata } = await received(expected);
      const selector = { 'rollouts-pod-template-hash': `hash${expected}` };
      const weights = [100 - weight, weight].map((value, index) => ({
        op: 'add',
        path: `/spec/http/0/route/${index}/weight`,
        value,
      }));
      await t.eventually(() => t.api.patch('Service', 'web-canary', { spec: { selector } }, { namespace }));
      await t.eventually(() => t.api.patch('VirtualService', 'web', weights, { namespace, type: 'json' }));
      const status = { phase, abort: phase === 'Degraded', observedGeneration: String(metadata.generation) };
      await t.api.patch('Rollout', 'web', { status }, { namespace, subresource: 'status' });
    },
  };
}

export function flaggerStandIn(t: Story, wave: string) {
  const namespace = t.name(wave);
  const { tag, received: deploymentHas } = workloadIn(t, namespace, 'Deployment');
  const statusOf = { namespace, subresource: 'status' };

  /** Waits for the Deployment with this tag, and for the Job that goes with it. */
  async function received(expected: string) {
    const { template } = (await deploymentHas(expected)).spec;
    await t.eventually(async () => {
      const { metadata } = await t.api.get(JOB, 'web-promoted', namespace);
      expect(metadata.annotations).toMatchObject(template.metadata.annotations);
      expect(metadata.deletionTimestamp).toBeUndefined();
    });
    return template;
  }

  async function report(phase: string) {
    const done = phase === 'Initialized' || phase === 'Succeeded';
    const promoted = { type: 'Promoted', status: done ? 'True' : phase === 'Failed' ? 'False' : 'Unknown' };
    const status = { phase, canaryWeight: 0, conditions: [{ ...promoted, reason: phase, message: phase }] };
    await t.eventually(() => t.api.patch('Canary', 'web', { status }, statusOf));
  }

  /** Runs the Job's own commands with the real kubectl and the Job's own rights, as far as the first that fails. */
  async function runJob(...extra: string[]) {
    const pod = (await t.api.get<V1Job>(JOB, 'web-promoted', namespace)).spec?.template.spec;
    const { data } = await t.api.get<{ data: Record<string, string> }>('ConfigMap', 'web-promoted', namespace);
    const identity = ['-n', namespace, `--as=system:serviceaccount:${namespace}:${pod?.serviceAccountName}`];
    let result;
    for (const { args = [] } of [...(pod?.initContainers ?? []), ...(pod?.containers ?? [])]) {
      const expanded = args.map((arg) => arg.replace(/\$\((\w+)\)/, (_, name: string) => data[name] ?? ''));
      result = await t.pinnedKubectl([...expanded, ...identity, ...extra]);
      if (result.code !== 0) break;
    }
    return result;
  }

  /** Copies the pod template to the primary Deployment while the Job runs, and scales the canary down. */
  async function promote(expected: string, phase: 'Initialized' | 'Succeeded') {
    const template = await received(expected);
    const job = runJob();
    const labels = { app: 'web-primary' };
    await t.apply({
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: { name: 'web-primary', namespace },
      spec: {
        selector: { matchLabels: labels },
        template: { ...template, metadata: { ...template.metadata, labels } },
      },
    });
    expect(await job).toMatchObject({ code: 0, stderr: '' });
    const now = new Date().toISOString();
    const conditions = ['SuccessCriteriaMet', 'Complete'].map((type) => ({ type, status: 'True' }));
    const status = { succeeded: 1, startTime: now, completionTime: now, conditions };
    await t.api.patch(JOB, 'web-promoted', { status }, statusOf);
    await t.api.patch('Deployment', 'web', { spec: { replicas: 0 } }, { namespace });
    await report(phase);
  }

  return { tag, received, report, runJob, promote };
}
