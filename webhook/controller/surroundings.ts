import type { Logger } from 'pino';
import type { KubeClient } from '../kube/client.js';
import type { Member } from '../rollout/member.js';
import type { Summary } from '../rollout/snapshot.js';
import type { EventRecorder } from './events.js';
import type { Notifier } from './notifier.js';
import type { PassQueue } from './pacer.js';
import type { Prometheus } from './prometheus.js';
import type { WriteSlots } from './write-slots.js';

/** A stretch of time in which this replica leads and its watches are unbroken. */
export interface Term {
  readonly since: number;
  readonly signal: AbortSignal;
}

/** What the rollouts of one namespace share. */
export interface Surroundings {
  readonly client: KubeClient;
  readonly log: Logger;
  readonly now: () => number;
  readonly namespace: string;
  readonly argoNamespace: string;
  readonly shard?: string;
  readonly events: EventRecorder;
  readonly notifier: Notifier;
  readonly prometheus: Prometheus;
  readonly slots: WriteSlots;
  readonly passes: PassQueue;
  /** Undefined whenever acting would not be safe. It reads the clock, so ask right before each write. */
  term(): Term | undefined;
  trackingLabel(): Promise<string>;
  inClosedWindow(member: Member): boolean;
  summaryOf(rollout: string): Summary | undefined;
  demand(rollout: string, at: number): void;
  summaryChanged(rollout: string): void;
}
