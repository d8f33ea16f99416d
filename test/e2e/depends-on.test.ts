import { describe, expect, test } from '../support/harness.js';
import { KINDS, steering } from '../support/steered-fleet.js';

describe.for(KINDS)('a %s', (kind) => {
  test('that a dependent rollout sees first goes through its dependency first', async ({ t }) => {
    const [platform, shop] = [steering(t, 'platform'), steering(t, 'shop')];
    const set = (image: string) =>
      t.applicationSet(
        'set',
        [
          { name: 'a', wave: 0, rollout: 'shop' },
          { name: 'z', wave: 0, rollout: 'platform' },
        ],
        { template: { rollout: '{{.rollout}}', image: kind === 'commit' ? undefined : image } },
      );
    await t.commitImages({ a: 'web:v1', z: 'web:v1' });
    await t.apply(
      t.rollout({}, { name: 'platform' }),
      t.rollout({ dependsOn: [t.name('platform')] }, { name: 'shop' }),
    );
    await t.apply(set('web:v1'));
    await t.ready('web:v1', ['a', 'z']);
    await t.expectOrder('web:v1', [['z'], ['a']]);
    await Promise.all([platform.until({ phase: 'Complete' }), shop.until({ phase: 'Complete' })]);

    await t.stall('z');
    if (kind === 'commit') await t.commitImages({ a: 'web:v2', z: 'web:v2' }).then(() => t.refresh('a'));
    else await t.apply(set('web:v2'));
    await t.received('web:v2', ['z']);
    await shop.until({ reason: 'Dependency', message: expect.stringContaining(t.name('platform')) });
    await t.expectStays({ a: 'web:v1' }, 1000);
    await t.letGo('z');
    await t.ready('web:v2', ['a', 'z']);
    await t.expectOrder('web:v2', [['z'], ['a']]);
  });
});

test('a missing dependency and a cycle are reported, and hold the members until they are mended', async ({ t }) => {
  const [own, other] = [steering(t), steering(t, 'other')];
  await t.apply(t.rollout({ dependsOn: [t.name('other')] }), t.application('a', { wave: 0, image: 'web:v1' }));
  await own.until({ reason: 'MissingDependency' });
  expect((await own.event('MissingDependency')).join()).toContain(t.name('other'));

  await t.apply(t.rollout({ dependsOn: [t.id] }, { name: 'other' }));
  await own.until({
    reason: 'DependencyCycle',
    message: `dependsOn has a cycle: ${t.id} -> ${t.name('other')} -> ${t.id}`,
  });
  await other.event('DependencyCycle');
  await t.apply(t.application('z', { wave: 0, rollout: 'other', image: 'web:v1' }));
  await t.consistently(async () => expect(await t.images()).toEqual({}));

  await t.apply(t.rollout({}, { name: 'other' }));
  await t.ready('web:v1', ['a', 'z']);
  await t.expectOrder('web:v1', [['z'], ['a']]);
});
