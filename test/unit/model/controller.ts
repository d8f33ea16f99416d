import assert from 'node:assert/strict';
import type { Command } from '../../../api/commands.js';
import { COMMAND_PREFIX, REQUEST_ANNOTATION } from '../../../api/names.js';
import type { RolloutSpec } from '../../../api/rollout-spec.js';
import { rolloutStatus, type RolloutStatus } from '../../../api/rollout-status.js';
import { annotate, REFRESH_ANNOTATION } from '../../../webhook/argo/application.js';
import { Tracker, type Tracked } from '../../../webhook/rollout/tracker.js';
import { project } from '../../../webhook/rollout/member.js';
import { plan } from '../../../webhook/rollout/plan.js';
import {
  isPrompt,
  type Action,
  type Answers,
  type Memory,
  type Plan,
  type Round,
  type Snapshot,
} from '../../../webhook/rollout/snapshot.js';
import { CONTROLLER, type ApiServer } from './api-server.js';

const outcomeOf = ({ memory, awaited, holds, reread, ...rest }: Plan) =>
  JSON.stringify(
    [rest, { ...memory, roster: undefined }, [...awaited.members], [...reread], holds()],
    (_, value: unknown) => (value instanceof Object && 'member' in value ? (value as Tracked).member.name : value),
  );

/** The real `Tracker` and `plan` in a stand-in shell, whose watch lags and whose writes land late. */
export class Controller {
  status: RolloutStatus = {};
  /** The round that the owners are being asked about. */
  asking?: Round;
  answers?: Answers;
  /** A release waits for the parent to be read again. */
  rereading = false;
  /** What a test wants `plan` to see of the world beyond the members. */
  extras: Partial<Snapshot> = {};
  measured: readonly string[] = [];
  wakeAt = 0;
  #tracker = new Tracker();
  #memory: Memory = {};
  #since = 0;
  #delivered = 0;
  #writes: (() => void)[] = [];
  #commands: Record<string, string> = {};
  #sent = 0;

  constructor(
    private readonly api: ApiServer,
    public spec: RolloutSpec,
    private readonly now: () => number,
  ) {}

  steps(): (() => void)[] {
    const land = (write: () => void) => () => {
      this.#writes = this.#writes.filter((each) => each !== write);
      write();
      this.wakeAt = 0;
    };
    return [
      ...(this.#delivered < this.api.log.length ? [() => this.#deliver(1), () => this.#deliver(8)] : []),
      ...(this.wakeAt <= this.now() ? [() => this.#plan()] : []),
      ...this.#writes.map(land),
    ];
  }

  send(command: Command): void {
    this.#commands[`${COMMAND_PREFIX}${String(++this.#sent).padStart(6, '0')}`] = JSON.stringify({
      by: 'operator',
      ...command,
    });
    this.wakeAt = 0;
  }

  /** Loses all but the status. Writes that were in flight land first, or not at all. */
  restart(landing: boolean): void {
    if (landing) for (const write of this.#writes) write();
    [this.#tracker, this.#memory, this.#writes, this.#since] = [new Tracker(), {}, [], this.now()];
    [this.asking, this.answers, this.wakeAt, this.#delivered] = [undefined, undefined, 0, this.api.log.length];
    for (const app of this.api.objects.values()) this.#tracker.upsert(project(app), this.now(), true);
  }

  #deliver(count: number): void {
    const { version } = this.#tracker.journal;
    for (const app of this.api.log.slice(this.#delivered, this.#delivered + count)) {
      this.#tracker.upsert(project(app), this.now());
      this.#delivered++;
    }
    if (this.#tracker.journal.version !== version) this.wakeAt = 0;
  }

  #plan(): void {
    const metadata = {
      name: 'fleet',
      namespace: 'argocd',
      uid: 'fleet',
      resourceVersion: '1',
      annotations: this.#commands,
    };
    const snapshot: Snapshot = {
      rollout: { metadata, spec: this.spec, status: this.status },
      tracker: this.#tracker,
      memory: this.#memory,
      trustedSince: this.#since,
      answers: this.answers,
      measurements: new Map(),
      summaryOf: () => undefined,
      demandedAt: 0,
      inClosedWindow: () => false,
      budget: 16 - this.#writes.length,
      ...this.extras,
    };
    const now = this.now();
    const result = plan(snapshot, now);
    const afresh = plan({ ...snapshot, memory: { ...this.#memory, roster: undefined } }, now);
    assert.equal(outcomeOf(result), outcomeOf(afresh), 'what is kept between passes changed a plan');
    // As the API server would store it, which drops what the schema lacks.
    this.status = rolloutStatus.parse(JSON.parse(JSON.stringify(result.status)));
    [this.#memory, this.asking, this.wakeAt] = [result.memory, result.ask, result.wakeAt];
    this.rereading = result.reread.size > 0;
    this.measured = result.measure.map(({ query }) => query);
    for (const { id } of this.status.commands ?? []) delete this.#commands[COMMAND_PREFIX + id];
    for (const action of result.actions) this.#send(action);
  }

  #send({ tracked, request }: Action): void {
    const [tracker, { name, resourceVersion }] = [this.#tracker, tracked.member];
    const annotation = isPrompt(request)
      ? { [REFRESH_ANNOTATION]: resourceVersion }
      : { [REQUEST_ANNOTATION]: JSON.stringify(request) };
    tracker.beginWrite(tracked, request, this.now());
    this.#writes.push(() => {
      const live = this.api.get(name);
      const result =
        live.metadata.resourceVersion === resourceVersion
          ? this.api.write(annotate(live, annotation), { user: CONTROLLER })
          : 'conflict';
      if (result === 'refused') throw new Error(`the webhook refused the request to ${request.action} ${name}`);
      tracker.endWrite(tracked, result, this.now());
    });
  }
}
