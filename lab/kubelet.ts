import { hasStatus } from '../webhook/kube/client.js';
import type { KubeObject } from '../webhook/kube/resources.js';
import { Watch } from '../webhook/kube/watch.js';
import { resourceOf, type Api } from './api.js';
import { now, type Delivery } from './journal.js';

/** How one workload behaves from now on. It may be set before the Deployment exists. */
export interface Behaviour {
  /** A spec that is not ready yet stays Progressing. */
  stalled?: boolean;
  /** Degraded, even if it was ready. */
  degraded?: boolean;
  /** Milliseconds from receiving a spec to being ready on it. */
  delay?: number;
}

interface Deployment extends KubeObject {
  spec: { replicas: number; template: { spec: { containers: { image: string }[] } } };
}

interface Workload {
  delivery: Delivery;
  spec: string;
  generation?: number;
  /** The generation and state last written to its status. */
  written?: string;
  timer?: NodeJS.Timeout;
  /** Status writes go one at a time. */
  queue: Promise<void>;
}

const RETRY_MS = 250;
const keyOf = ({ namespace, name }: { namespace?: string; name: string }) => `${namespace}/${name}`;
const isBad = (image: string) => image.split(':').at(-1)!.includes('bad');

/**
 * A stand-in for the kubelet and the Deployment controller of one cluster. No container runs: it writes the status that
 * they would, and records what each Deployment received.
 */
export class Kubelet {
  private readonly workloads = new Map<string, Workload>();
  private readonly behaviours = new Map<string, Behaviour>();
  private deliveries: Delivery[] = [];
  private readonly watch: Watch<Deployment>;

  constructor(
    private readonly api: Api,
    private readonly cluster: string,
    private readonly delay: number,
  ) {
    this.watch = new Watch<Deployment>({
      client: api.client,
      resource: resourceOf('Deployment'),
      transform: (deployment) => deployment,
      onUpsert: (deployment) => this.receive(deployment),
      onDelete: ({ metadata }) => this.remove(keyOf(metadata)),
      timings: { maxBackoffMs: 500 },
    });
  }

  start(): void {
    this.watch.start();
  }

  async stop(): Promise<void> {
    await this.watch.stop();
    for (const { timer } of this.workloads.values()) clearTimeout(timer);
    this.workloads.clear();
  }

  journal(namespace?: string): Delivery[] {
    return this.deliveries.filter((delivery) => !namespace || delivery.namespace === namespace);
  }

  behave(namespace: string, name: string, behaviour: Behaviour): void {
    const key = keyOf({ namespace, name });
    this.behaviours.set(key, { ...this.behaviours.get(key), ...behaviour });
    this.schedule(key);
  }

  /** Drops the journal and behaviours of a namespace that is finished with. */
  forget(namespace: string): void {
    this.deliveries = this.deliveries.filter((delivery) => delivery.namespace !== namespace);
    for (const key of this.behaviours.keys()) if (key.startsWith(`${namespace}/`)) this.behaviours.delete(key);
  }

  private receive({ metadata, spec }: Deployment): void {
    const key = keyOf(metadata);
    const known = this.workloads.get(key);
    const text = JSON.stringify(spec);
    let delivery = known?.delivery;
    if (!delivery || known?.spec !== text) {
      const receivedAt = now();
      if (delivery) delivery.endedAt = receivedAt;
      delivery = {
        cluster: this.cluster,
        namespace: metadata.namespace!,
        name: metadata.name,
        image: spec.template.spec.containers[0]!.image,
        replicas: spec.replicas,
        receivedAt,
        state: 'progressing',
      };
      this.deliveries.push(delivery);
    }
    const latest = { delivery, spec: text, generation: metadata.generation };
    this.workloads.set(key, Object.assign(known ?? { queue: Promise.resolve() }, latest));
    this.schedule(key);
  }

  private remove(key: string): void {
    const workload = this.workloads.get(key);
    if (!workload) return;
    clearTimeout(workload.timer);
    workload.delivery.endedAt = workload.delivery.deletedAt = now();
    this.workloads.delete(key);
  }

  private schedule(key: string, after = 0): void {
    const workload = this.workloads.get(key);
    if (!workload) return;
    clearTimeout(workload.timer);
    workload.timer = setTimeout(() => {
      workload.queue = workload.queue.then(() => this.report(key));
    }, after);
  }

  private async report(key: string): Promise<void> {
    const workload = this.workloads.get(key);
    if (!workload) return;
    const { delivery, generation } = workload;
    const { stalled, degraded, delay = this.delay } = this.behaviours.get(key) ?? {};
    const remaining = delivery.receivedAt + delay - now();
    const starting = delivery.readyAt === undefined;
    if (starting && !degraded && remaining > 0) return this.schedule(key, remaining);

    const outcome = isBad(delivery.image) ? 'degraded' : 'ready';
    const state = degraded ? 'degraded' : starting && stalled ? 'progressing' : outcome;
    if (workload.written === `${generation} ${state}`) return;
    // Read before the write, as whatever follows from the write can reach the journal before its answer does.
    const at = now();
    try {
      const status = statusOf(state, delivery.replicas, generation);
      const options = { namespace: delivery.namespace, subresource: 'status' };
      await this.api.patch('Deployment', delivery.name, { status }, options);
    } catch (error) {
      if (!hasStatus(error, 404)) this.schedule(key, RETRY_MS);
      return;
    }
    workload.written = `${generation} ${state}`;
    delivery.state = state;
    if (state === 'ready') delivery.readyAt ??= at;
  }
}

const PROGRESS_REASONS = {
  progressing: 'ReplicaSetUpdated',
  ready: 'NewReplicaSetAvailable',
  degraded: 'ProgressDeadlineExceeded',
};

function statusOf(state: Delivery['state'], replicas: number, observedGeneration?: number) {
  const ready = state === 'ready' ? replicas : 0;
  return {
    observedGeneration,
    replicas,
    updatedReplicas: replicas,
    readyReplicas: ready,
    availableReplicas: ready,
    conditions: [
      { type: 'Available', status: state === 'ready' ? 'True' : 'False' },
      { type: 'Progressing', status: state === 'degraded' ? 'False' : 'True', reason: PROGRESS_REASONS[state] },
    ],
  };
}
