import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '../../lab/wait.js';
import { REFRESH_ANNOTATION, type Application } from '../../webhook/argo/application.js';
import type { Session } from '../../lab/session.js';
import { watchFleet } from '../fleet-watch.js';
import { sourceOf, statusOf, timestamp } from './objects.js';

/** Long enough for Wavegate to have dealt with the release before it hears that the member is Ready. */
const STARTING_MS = 30;

interface State {
  name: string;
  tag: string;
  /** The tag that the status calls Synced and Healthy. */
  readyOn?: string;
  refreshing: boolean;
}

/** When the watch showed a member's latest release, and then showed it Ready. */
export interface Progress {
  tag: string;
  releasedAt: number;
  readyAt?: number;
}

const tagOf = (source: unknown) => (source as ReturnType<typeof sourceOf>).helm.parameters[0]!.value;

function stateOf({ metadata, spec, status }: Application): State {
  return {
    name: metadata.name,
    tag: tagOf(spec.source),
    readyOn: status?.health?.status === 'Healthy' ? tagOf(status.sync?.comparedTo?.source) : undefined,
    refreshing: metadata.annotations?.[REFRESH_ANNOTATION] !== undefined,
  };
}

/** A STAND-IN for Argo CD. It deploys nothing: it writes the status that a sync would, and answers refreshes. */
export class StandIn {
  readonly progress = new Map<string, Progress>();
  /** No member becomes Ready before this resolves. */
  private open = Promise.resolve();
  private failure?: unknown;

  constructor(private readonly session: Session) {
    watchFleet(session, {
      transform: stateOf,
      onUpsert: (state, previous) => void this.react(state, previous).catch((error) => (this.failure ??= error)),
    });
  }

  /** Keeps released members Progressing until the returned function is called. */
  stall(): () => void {
    let letGo = () => {};
    this.open = new Promise((resolve) => (letGo = resolve));
    return letGo;
  }

  /** Waits until each of the members has got so far with a tag. */
  async until(step: 'releasedAt' | 'readyAt', tag: string, members: readonly { name: string }[]): Promise<void> {
    const check = () => {
      const late = members.find(({ name }) => this.progress.get(name)?.tag !== tag || !this.progress.get(name)?.[step]);
      if (late) throw this.failure ?? new Error(`${late.name} did not get ${tag} in time`);
    };
    await eventually(check, { timeout: 120_000 + members.length * 50, interval: 20, signal: this.session.signal });
  }

  private async react({ name, tag, readyOn, refreshing }: State, previous: State | undefined): Promise<void> {
    if (!previous) return;
    const write = (patch: object) => this.session.lab.api.patch('Application', name, patch);
    const released = tag !== previous.tag;
    if (released) this.progress.set(name, { tag, releasedAt: performance.now() });
    const progress = this.progress.get(name);
    if (progress && readyOn === tag) progress.readyAt ??= performance.now();
    if (refreshing && !previous.refreshing)
      await write({ metadata: { annotations: { [REFRESH_ANNOTATION]: null } }, status: { reconciledAt: timestamp() } });
    if (!released) return;
    await write({ status: statusOf(name, tag, 'Progressing') });
    await sleep(STARTING_MS);
    await this.open;
    await write({
      status: { reconciledAt: timestamp(), health: { status: 'Healthy', lastTransitionTime: timestamp() } },
    });
  }
}
