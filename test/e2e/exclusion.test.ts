import { expect, test } from '../support/harness.js';
import { steering } from '../support/steered-fleet.js';

test('an excluded cluster that is down holds nothing up, stays listed, and catches up on its return', async ({ t }) => {
  const edge = await t.addCluster('edge');
  const rollout = steering(t);
  // One member on the cluster takes its image from its spec, and the other from Git.
  const remote = { wave: 0, labels: { site: 'edge' }, spec: { destination: edge.destination } };
  const send = async (image: string) => {
    await t.commitImages({ b: image });
    await t.apply(
      t.application('a', { ...remote, image }),
      t.application('b', remote),
      t.application('c', { wave: 1, image }),
    );
  };
  const onEdge = ['a', 'b'].map(edge.workload);
  await t.apply(t.rollout());
  await send('web:v1');
  await t.ready('web:v1', [...onEdge, 'c']);
  await rollout.until({ phase: 'Complete' });

  await edge.stop();
  await send('web:v2');
  await rollout.until({ wave: '0', reason: 'NotReady' });
  await t.expectStays({ c: 'web:v1' });

  await rollout.steer('exclude', '--selector=site=edge', '--reason=flooded', '--for=7d');
  await t.ready('web:v2', ['c']);
  const listed = ['a', 'b'].map((name) =>
    expect.objectContaining({ name: t.name(name), reason: 'Excluded', message: expect.stringContaining('flooded') }),
  );
  await rollout.until({ phase: 'Complete', waves: [{ excluded: 2, blockers: expect.arrayContaining(listed) }, {}] });

  await edge.start();
  await t.eventually(
    async () => {
      // Argo CD would look again by itself within minutes.
      await t.refresh('a', 'b');
      await t.ready('web:v2', onEdge, 3000);
    },
    { timeout: 120_000 },
  );
  await rollout.steer('include', '--selector=site=edge');
  await rollout.until({ phase: 'Complete', ready: '3/3' });
});

test('a member counts again when its exclusion expires', async ({ t }) => {
  const rollout = steering(t);
  await t.stall('a');
  await t.apply(t.rollout(), t.application('a', { wave: 0, image: 'web:v1' }));
  await t.received('web:v1', ['a']);
  await rollout.steer('exclude', `--app=${t.name('a')}`, '--reason=slow disk', '--for=5s');
  await rollout.until({ phase: 'Complete' });
  expect((await rollout.until({ reason: 'NotReady' })).exclusions).toBeUndefined();
  expect((await rollout.event('Excluded')).join()).toContain('slow disk');
});
