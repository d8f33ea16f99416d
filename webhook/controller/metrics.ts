import { setImmediate as nextTurn } from 'node:timers/promises';
import { rolloutStatus, type RolloutObject, type RolloutStatus } from '../../api/rollout-status.js';

const PHASES = rolloutStatus.shape.phase.unwrap().options;
const STATES = ['ready', 'held', 'updating', 'failed', 'excluded'] as const;
const ROLLOUTS_PER_TURN = 20;

type Sample = [labels: Record<string, string>, value: number];

const GAUGES: [name: string, help: string, samples: (status: RolloutStatus) => Sample[]][] = [
  [
    'wavegate_rollout_phase',
    'Whether the rollout is in this phase.',
    (status) => PHASES.map((phase) => [{ phase }, Number(status.phase === phase)]),
  ],
  [
    'wavegate_rollout_condition',
    'Whether this condition of the rollout is true.',
    ({ conditions = [] }) => conditions.map(({ type, status }) => [{ condition: type }, Number(status === 'True')]),
  ],
  [
    'wavegate_rollout_change_start_timestamp_seconds',
    'When the change under way started. Absent at rest.',
    ({ change }) => (change ? [[{}, Date.parse(change.startedAt) / 1000]] : []),
  ],
  [
    'wavegate_rollout_unplaced_members',
    'Members that are in no wave.',
    ({ unplaced }) => [[{}, unplaced?.members ?? 0]],
  ],
  [
    'wavegate_wave_members',
    'Members of the wave, by state.',
    ({ waves = [] }) =>
      waves.flatMap((wave) => STATES.map((state): Sample => [{ wave: wave.name, state }, wave[state]])),
  ],
];

const escaped = (value: string) => value.replaceAll(/["\\]/g, '\\$&').replaceAll('\n', '\\n');

function labelText(labels: Record<string, string>): string {
  return Object.entries(labels)
    .map(([key, value]) => `${key}="${escaped(value)}"`)
    .join();
}

/**
 * The rollouts' metrics in Prometheus's text format. They come from the stored status, so every replica of a shard
 * reports the same. A thousand rollouts make 60,000 series, which a registry would keep, and write while admission waits.
 */
export async function* rolloutMetrics(rollouts: readonly RolloutObject[]): AsyncGenerator<string> {
  for (const [name, help, samples] of GAUGES) {
    let text = `\n# HELP ${name} ${help}\n# TYPE ${name} gauge\n`;
    for (const [index, { metadata, status = {} }] of rollouts.entries()) {
      const own = labelText({ rollout_namespace: metadata.namespace, rollout: metadata.name });
      for (const [labels, value] of samples(status)) {
        const more = labelText(labels);
        text += `${name}{${own}${more && ','}${more}} ${value}\n`;
      }
      if ((index + 1) % ROLLOUTS_PER_TURN > 0) continue;
      yield await nextTurn(text);
      text = '';
    }
    yield text;
  }
}
