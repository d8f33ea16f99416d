import { randomInt } from 'node:crypto';
import { test as base, inject } from 'vitest';
import { attachLab, type Lab } from '../../lab/attach.js';
import { removeStragglers, removeTest } from '../../lab/clean-up.js';
import { diagnose } from './diagnosis.js';
import { beginStory, type Story } from './story.js';

export { describe, expect } from 'vitest';
export type { Manifest } from '../../lab/api.js';
export type * from './objects.js';
export type { Story };

/** With no vowels, an id spells no word that a test or the stand-in kubelet looks for. */
const LETTERS = 'bcdfghjklmnpqrstvwxz';
const newId = () => Array.from({ length: 8 }, () => LETTERS[randomInt(LETTERS.length)]).join('');

let attached: Promise<Lab> | undefined;

const inLab = base.extend<{ t: Story }>({
  t: async ({ task, signal }, use) => {
    const lab = await (attached ??= attachLab(inject('labDir')));
    const ended = new AbortController();
    const story = await beginStory(lab, newId(), AbortSignal.any([signal, ended.signal]));
    if (task.file.projectName === 'disruptive') await removeStragglers(lab);
    await use(story);
    ended.abort();
    if (task.result?.state === 'fail') console.error(`State after "${task.name}":\n${await diagnose(story)}`);
    await removeTest(lab, story.id);
  },
});

/** Gives each test `t`, its own share of the lab. Whatever carries `t.id` in its name is removed afterwards. */
export const test = inject('concurrent') ? inLab.concurrent : inLab;
