import { setMaxListeners } from 'node:events';
import type { Logger } from 'pino';
import type { RolloutObject } from '../../api/rollout-status.js';
import type { Notice } from '../admission/review.js';
import type { KubeClient } from '../kube/client.js';
import type { Leadership } from '../kube/leader-election.js';
import { SyncWindows, trackingLabelReader } from './argo-settings.js';
import { now } from './clock.js';
import { EventRecorder } from './events.js';
import { Namespace } from './namespace.js';
import { Notifier } from './notifier.js';
import { PassQueue } from './pacer.js';
import { Prometheus, type PrometheusOptions } from './prometheus.js';
import type { Term } from './surroundings.js';
import { WriteSlots } from './write-slots.js';

export interface ControllerOptions {
  readonly client: KubeClient;
  readonly log: Logger;
  /** Namespaces with Applications and WaveRollouts. The first is Argo CD's own. */
  readonly namespaces: readonly [string, ...string[]];
  readonly shard?: string;
  readonly leadership: Leadership;
  readonly prometheus?: PrometheusOptions;
  /** Reads the notification receiver's URL, which may change or be absent. */
  readonly notifyUrl?: () => Promise<string | undefined>;
}

/** Watches members and WaveRollouts and, while this replica leads and its watches are sound, runs the rollouts. */
export class Controller {
  readonly #events: EventRecorder;
  readonly #notifier: Notifier;
  readonly #windows: SyncWindows;
  readonly #namespaces: Namespace[];
  #term?: Term & { end(): void };
  #stopped = false;

  constructor(private readonly options: ControllerOptions) {
    const { client, log, shard, namespaces } = options;
    const [argoNamespace] = namespaces;
    const onFreshChange = () => this.#newTerm();
    const onError = (err: unknown) => log.warn({ err }, 'the watch on AppProjects failed');
    this.#events = new EventRecorder(client, log);
    this.#notifier = new Notifier(options.notifyUrl, log);
    this.#windows = new SyncWindows({ client, namespace: argoNamespace, onError, onFreshChange }, () =>
      this.#wakeAll(),
    );
    const shared = {
      client,
      log,
      now,
      shard,
      argoNamespace,
      events: this.#events,
      notifier: this.#notifier,
      prometheus: new Prometheus(options.prometheus),
      slots: new WriteSlots(),
      passes: new PassQueue(),
      term: () => this.#currentTerm(),
      trackingLabel: trackingLabelReader(client, argoNamespace, now),
      inClosedWindow: (member: Parameters<SyncWindows['forbid']>[0]) => this.#windows.forbid(member, now()),
    };
    this.#namespaces = namespaces.map((namespace) => new Namespace({ ...shared, namespace }, onFreshChange));
  }

  get rollouts(): RolloutObject[] {
    return this.#namespaces.flatMap(({ rollouts }) => [...rollouts.items()]);
  }

  start(): void {
    this.options.leadership.onChange(() => this.#newTerm());
    for (const watch of this.#watches) watch.start();
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    this.#newTerm();
    this.#events.close();
    this.#notifier.close();
    await Promise.all(this.#watches.map((watch) => watch.stop()));
  }

  /** Records what happened during admission. Any replica may. */
  notify(notices: readonly Notice[]): void {
    for (const notice of notices) this.#events.record(notice);
  }

  get #watches() {
    return [this.#windows.watch, ...this.#namespaces.flatMap(({ members, rollouts }) => [members, rollouts])];
  }

  /** Leadership and freshness lapse by the clock, with no event, in a process that was frozen. */
  #currentTerm(): Term | undefined {
    if (this.#stopped || !this.options.leadership.isLeader() || !this.#watches.every(({ fresh }) => fresh)) {
      this.#endTerm();
    } else if (!this.#term) {
      const abort = new AbortController();
      // Every write and every question to an owner listens to it.
      setMaxListeners(0, abort.signal);
      this.#term = { since: now(), signal: abort.signal, end: () => abort.abort() };
    }
    return this.#term;
  }

  #endTerm(): void {
    this.#term?.end();
    this.#term = undefined;
  }

  #newTerm(): void {
    this.#endTerm();
    this.#wakeAll();
  }

  #wakeAll(): void {
    for (const namespace of this.#namespaces) namespace.wakeAll();
  }
}
