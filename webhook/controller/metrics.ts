import { Gauge, type Registry } from 'prom-client';
import { rolloutStatus, type RolloutObject, type RolloutStatus } from '../../api/rollout-status.js';

const PHASES = rolloutStatus.shape.phase.unwrap().options;
const STATES = ['ready', 'held', 'updating', 'failed', 'excluded'] as const;

type Sample = [labels: Record<string, string>, value: number];

/** Rollout metrics come from the stored status, so every replica of a shard reports the same, leader or not. */
export function addRolloutMetrics(registry: Registry, rollouts: () => Iterable<RolloutObject>): void {
  function gauge(name: string, help: string, labelNames: string[], samples: (status: RolloutStatus) => Sample[]): void {
    new Gauge({
      name: `wavegate_${name}`,
      help,
      labelNames: ['rollout_namespace', 'rollout', ...labelNames],
      registers: [registry],
      collect() {
        this.reset();
        for (const { metadata, status = {} } of rollouts()) {
          for (const [labels, value] of samples(status))
            this.set({ rollout_namespace: metadata.namespace, rollout: metadata.name, ...labels }, value);
        }
      },
    });
  }

  gauge('rollout_phase', 'Whether the rollout is in this phase.', ['phase'], (status) =>
    PHASES.map((phase) => [{ phase }, Number(status.phase === phase)]),
  );
  gauge('rollout_condition', 'Whether this condition of the rollout is true.', ['condition'], ({ conditions = [] }) =>
    conditions.map(({ type, status }) => [{ condition: type }, Number(status === 'True')]),
  );
  gauge(
    'rollout_change_start_timestamp_seconds',
    'When the change under way started. Absent at rest.',
    [],
    ({ change }) => (change ? [[{}, Date.parse(change.startedAt) / 1000]] : []),
  );
  gauge('rollout_unplaced_members', 'Members that are in no wave.', [], ({ unplaced }) => [
    [{}, unplaced?.members ?? 0],
  ]);
  gauge('wave_members', 'Members of the wave, by state.', ['wave', 'state'], ({ waves = [] }) =>
    waves.flatMap((wave) => STATES.map((state): Sample => [{ wave: wave.name, state }, wave[state]])),
  );
}
