import { stringify } from 'yaml';
import { workloadOf } from '../../lab/journal.js';
import { listOwned } from '../../lab/clean-up.js';
import type { Application, ApplicationSet, WaveRollout } from './objects.js';
import type { Story } from './story.js';

const clip = (text: string, length = 200) => (text.length > length ? `${text.slice(0, length)}...` : text);
const lastLines = (text: string, count: number) =>
  text
    .split('\n')
    .slice(-count)
    .map((line) => clip(line, 500));

function summarise({ metadata, operation, status }: Application) {
  const annotations = Object.entries(metadata.annotations ?? {}).map(([key, value]) => `${key}: ${clip(value, 100)}`);
  const last = status?.operationState;
  return {
    name: metadata.name,
    labels: metadata.labels,
    annotations,
    state: `${status?.sync?.status} ${status?.health?.status} at ${status?.sync?.revision ?? status?.sync?.revisions?.join()}`,
    operation: operation && clip(JSON.stringify(operation), 400),
    lastOperation: last && clip(`${last.phase} at ${last.syncResult?.revision}: ${last.message}`, 400),
    conditions: status?.conditions?.map(({ type, message }) => clip(`${type}: ${message}`, 400)),
  };
}

/** What someone needs to see of a failed test, gathered before its objects are removed. */
export async function diagnose(t: Story): Promise<string> {
  const sections: Record<string, () => Promise<unknown>> = {
    workloads: async () =>
      (await t.journal()).map((delivery) => {
        const time = (at?: number) => (at ? new Date(at).toISOString().slice(11, 23) : 'never');
        const { image, state, receivedAt, readyAt } = delivery;
        return `${workloadOf(delivery)} ${image} received ${time(receivedAt)}, ready ${time(readyAt)} (${state})`;
      }),
    applications: async () => (await listOwned<Application>(t.lab, t.id, 'Application')).map(summarise),
    applicationSets: async () =>
      (await listOwned<ApplicationSet>(t.lab, t.id, 'ApplicationSet')).map(({ metadata, status }) => ({
        name: metadata.name,
        error: status?.conditions?.find((each) => each.type === 'ErrorOccurred' && each.status === 'True')?.message,
      })),
    rollouts: async () =>
      (await listOwned<WaveRollout>(t.lab, t.id, 'WaveRollout')).map(({ metadata, status }) => ({
        name: metadata.name,
        status: {
          ...status,
          conditions: status?.conditions
            ?.filter((each) => each.status === 'True')
            .map(({ type }) => type)
            .join(),
        },
      })),
    wavegateLog: async () => lastLines(await t.logs(), 40),
    stopped: async () => Object.entries(await t.control.processes()).flatMap(([name, pid]) => (pid ? [] : [name])),
  };
  const report: Record<string, unknown> = {};
  for (const [name, gather] of Object.entries(sections)) report[name] = await gather().catch(String);
  return stringify(report, { lineWidth: 0 });
}
