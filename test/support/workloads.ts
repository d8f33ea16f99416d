import { expect } from 'vitest';
import type { Control } from '../../lab/control.js';
import { maxInFlight, orderViolations, workloadOf, type Delivery } from '../../lab/journal.js';
import { consistently, type eventually } from '../../lab/wait.js';

/** What the Deployments in a test's namespace received, and how they behave. None of it asks Argo CD or Wavegate. */
export function workloads(control: Control, namespace: string, wait: typeof eventually) {
  /** Oldest first. `since` is a reading of `now`. */
  async function journal(since = 0): Promise<Delivery[]> {
    return (await control.journal(namespace)).filter(({ receivedAt }) => receivedAt >= since);
  }

  async function currentImages(only?: Delivery['state']): Promise<Record<string, string>> {
    const current = (await journal()).filter(({ endedAt, state }) => !endedAt && state === (only ?? state));
    return Object.fromEntries(current.map((delivery) => [workloadOf(delivery), delivery.image]));
  }

  const waitFor = (state?: Delivery['state']) => (image: string, names: string[], timeout?: number) => {
    const expected = Object.fromEntries(names.map((name) => [name, image]));
    const check = async () => expect(await currentImages(state), `${state ?? 'all'} workloads`).toMatchObject(expected);
    return wait(check, { timeout });
  };

  /** The images that a workload has received, in order. */
  async function history(name: string): Promise<string[]> {
    const images = (await journal()).filter((delivery) => workloadOf(delivery) === name).map(({ image }) => image);
    return images.filter((image, index) => image !== images[index - 1]);
  }

  return {
    journal,
    history,
    now: () => control.now(),
    /** Each workload's image, ready or not. */
    images: () => currentImages(),
    /** Waits until the workloads have the image, ready or not. */
    received: waitFor(),
    /** Waits until the workloads are ready on the image. */
    ready: waitFor('ready'),

    /** The workloads have these images, and receive no other for `duration` milliseconds. */
    async expectStays(images: Record<string, string>, duration?: number): Promise<void> {
      const since = await control.now();
      await consistently(async () => expect(await currentImages()).toMatchObject(images), duration);
      const named = (await journal(since)).filter((delivery) => workloadOf(delivery) in images);
      expect(named.filter((delivery) => delivery.image !== images[workloadOf(delivery)])).toEqual([]);
    },

    /** No workload received the image before all those of earlier waves were ready on it. */
    async expectOrder(image: string, waves: string[][], since?: number): Promise<void> {
      const deliveries = await journal(since);
      const receivers = deliveries.filter((delivery) => delivery.image === image).map(workloadOf);
      if (!waves.flat().some((name) => receivers.includes(name))) {
        throw new Error(`None of ${waves.flat().join(', ')} has received ${image}, so there is no order to judge`);
      }
      const violations = orderViolations(deliveries, image, waves);
      if (violations.length > 0) throw new Error(`Out of order:\n${violations.join('\n')}`);
    },

    /** The most workloads, of those named or of all, that were starting the image at one time. */
    async maxInFlight(image: string, names?: string[]): Promise<number> {
      const deliveries = (await journal()).filter((delivery) => !names || names.includes(workloadOf(delivery)));
      return maxInFlight(deliveries, image);
    },

    /** What the workload receives stays Progressing until `letGo`. */
    stall: (name: string) => control.behave(namespace, name, { stalled: true }),
    letGo: (name: string) => control.behave(namespace, name, { stalled: false }),
    /** The workload takes this many milliseconds to become ready. */
    delay: (name: string, delay: number) => control.behave(namespace, name, { delay }),
    /** The workload is Degraded, whatever it runs, until `recover`. */
    degrade: (name: string) => control.behave(namespace, name, { degraded: true }),
    recover: (name: string) => control.behave(namespace, name, { degraded: false }),
  };
}
