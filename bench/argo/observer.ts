import { HOLD_ANNOTATION, ROLLOUT_LABEL } from '../../api/names.js';
import { eventually } from '../../lab/wait.js';
import type { ApplicationSet, WaveRollout } from '../../test/support/objects.js';
import { REFRESH_ANNOTATION, type Application } from '../../webhook/argo/application.js';
import { autoSyncs } from '../../webhook/argo/spec.js';
import type { Watch } from '../../webhook/kube/watch.js';
import type { Session } from '../../lab/session.js';
import { watchFleet } from '../fleet-watch.js';
import type { BenchFleet, Way } from './fleet.js';

const QUIET_MS = 1500;

interface State {
  way: Way;
  revision?: string;
  idle: boolean;
}

function stateOf({ metadata: { labels = {}, annotations = {} }, spec, operation, status }: Application): State {
  const busy = operation ?? annotations[HOLD_ANNOTATION] ?? annotations[REFRESH_ANNOTATION];
  return {
    // RollingSync switches auto-sync off.
    way: !autoSyncs(spec) ? 'rollingsync' : labels[ROLLOUT_LABEL] ? 'wavegate' : 'ungated',
    revision: status?.sync?.revision,
    idle: !busy && status?.sync?.status === 'Synced' && status.health?.status === 'Healthy',
  };
}

/** Counts the stored changes of a fleet's Applications, and knows when the fleet has come to rest. */
export class Observer {
  writes = 0;
  /** When a member last changed in more than the time of its latest comparison. */
  activeAt = 0;
  private readonly watch: Watch<Application, State>;

  constructor(
    private readonly session: Session,
    private readonly fleet: BenchFleet,
  ) {
    this.watch = watchFleet(session, {
      transform: stateOf,
      onUpsert: (state, previous) => {
        this.writes++;
        if (!state.idle || JSON.stringify(state) !== JSON.stringify(previous)) this.activeAt = performance.now();
      },
    });
  }

  async untilAtRest(timeout: number): Promise<void> {
    const { members, way, revision } = this.fleet;
    const rests = (state: State) => state.idle && state.way === way && state.revision === revision;
    const check = async () => {
      const resting = [...this.watch.items()].filter(rests).length;
      if (resting < members.length) throw new Error(`only ${resting} of ${members.length} came to rest under ${way}`);
      if (performance.now() - this.activeAt < QUIET_MS) throw new Error(`the fleet keeps changing under ${way}`);
      if (!(await this.gateRests())) throw new Error(`${way} does not report that it has finished`);
    };
    await eventually(check, { timeout, interval: 250, signal: this.session.signal });
  }

  private async gateRests(): Promise<boolean> {
    const { lab, id } = this.session;
    if (this.fleet.way === 'ungated') return true;
    if (this.fleet.way === 'wavegate')
      return (await lab.api.get<WaveRollout>('WaveRollout', id)).status?.phase === 'Complete';
    const { status } = await lab.api.get<ApplicationSet>('ApplicationSet', `${id}-set`);
    const members = (status?.applicationStatus ?? []) as { status: string }[];
    return members.filter((each) => each.status === 'Healthy').length === this.fleet.members.length;
  }
}
