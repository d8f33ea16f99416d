import { expect } from 'vitest';
import { SYNC_WAVE_ANNOTATION } from '../../generator/sync-waves.js';
import type { Manifest } from '../../lab/api.js';
import type { ApplicationOptions, ApplicationSetOptions } from './builders.js';
import type { Story } from './story.js';

/** Two waves, named so that whatever works in name order reaches the last wave first. */
export const PAIR = [
  { name: 'b', wave: 1 },
  { name: 'a', wave: 2 },
];
const PAIR_WAVES = [['b'], ['a']];

/** A rollout with this `settle` can finish within a test only by asking its members' owners. */
export const NO_TIMER = { settle: '1h' };

export const containing = (text: string): unknown => expect.stringContaining(text);

export const pairSet = (t: Story, image?: string, { template, spec }: ApplicationSetOptions = {}) =>
  t.applicationSet('set', PAIR, { template: { image, ...template }, spec });

export const pairApplications = (t: Story, options?: ApplicationOptions) =>
  PAIR.map(({ name, wave }) => t.application(name, { wave, ...options }));

export const commitPair = (t: Story, image: string) => t.commitImages({ a: image, b: image });

/** Waits until the image has reached every wave and the rollout is at rest, and checks that it went in order. */
export async function rolledOut(t: Story, image: string, waves = PAIR_WAVES): Promise<void> {
  await t.ready(image, waves.flat());
  await t.expectOrder(image, waves);
  await t.complete();
}

/** An AppProject, named by the test's id, that allows everything outside these sync windows. */
export const windowedProject = (t: Story, syncWindows: object[]): Manifest => ({
  apiVersion: 'argoproj.io/v1alpha1',
  kind: 'AppProject',
  metadata: { name: t.id },
  spec: { sourceRepos: ['*'], destinations: [{ server: '*', namespace: '*' }], syncWindows },
});

/** A Deployment for a parent's source. Its sync applies no child until the test lets `slow` go. */
export async function slowStart(t: Story): Promise<Manifest> {
  await t.stall('slow');
  const { metadata, ...slow } = t.deployment('slow', 'slow:v1');
  const annotations = { [SYNC_WAVE_ANNOTATION]: '-1' };
  return { ...slow, metadata: { ...metadata, namespace: t.namespace, annotations } };
}

/** The messages of Wavegate's Events with this reason, on a member or on the test's rollout. */
export async function eventMessages(t: Story, reason: string, short?: string): Promise<string[]> {
  const events = await t.events(short);
  return events
    .filter((each) => each.source?.component === 'wavegate' && each.reason === reason)
    .map((each) => each.message);
}

/** Changes a workload behind Argo CD's back. */
export async function drift(t: Story, name: string): Promise<void> {
  const patch = [{ op: 'replace', path: '/spec/template/spec/containers/0/image', value: 'web:drift' }];
  await t.api.patch('Deployment', name, patch, { namespace: t.namespace, type: 'json' });
  await t.eventually(async () => expect(await t.history(name)).toContain('web:drift'));
}
