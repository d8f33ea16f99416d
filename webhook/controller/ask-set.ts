import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { HOLD_ANNOTATION, PING_ANNOTATION } from '../../api/names.js';
import type { ApplicationSet, Source } from '../argo/application.js';
import type { ObjectKey } from '../argo/owners.js';
import { isObject } from '../argo/spec.js';
import { trackOf } from '../argo/tracks.js';
import { hasStatus } from '../kube/client.js';
import { APPLICATION_SETS } from '../kube/resources.js';
import type { Member } from '../rollout/member.js';
import type { Asking, Reply } from './asking.js';
import { annotateApplication } from './member-writes.js';

const POLL_MS = 1000;
const FIRST_PATIENCE_MS = 10_000;
const LONGEST_PATIENCE_MS = 300_000;
/** The generators whose output a commit can change. */
const READS_GIT = new Set(['git', 'scmProvider', 'pullRequest', 'plugin']);

function* generatorsIn(generators: unknown): Generator<[string, Record<string, unknown>]> {
  for (const generator of Array.isArray(generators) ? generators : []) {
    for (const [kind, body] of Object.entries(isObject(generator) ? generator : {})) {
      if (!isObject(body)) continue;
      yield [kind, body];
      yield* generatorsIn(body.generators);
    }
  }
}

function problemWith({ spec, status }: ApplicationSet): string | undefined {
  const kept = spec.preservedFields?.annotations?.find((key) => key === HOLD_ANNOTATION || key === PING_ANNOTATION);
  if (kept) return `preserves the annotation ${kept}, which hides its reverts; take that out of preservedFields`;
  const failing = status?.conditions?.some(({ type, status: state }) => type === 'ErrorOccurred' && state === 'True');
  return failing ? 'reports ErrorOccurred, so it may not have written every member; see its conditions' : undefined;
}

/** Puts a throwaway annotation on a member, and says whether the set's controller wiped it in time. */
async function ping(asking: Asking, key: ObjectKey, { namespace, name }: Member, patience: number): Promise<boolean> {
  const { client, signal, now } = asking;
  const [value, sentAt] = [randomUUID(), now()];
  const { promise: wipe, resolve } = deferred();
  let seen = false;
  const unobserve = asking.observe(name, (member) => {
    if (member.ping === value) {
      seen = true;
      asking.caughtUp(sentAt);
    } else if (seen) resolve();
  });
  try {
    await annotateApplication(client, { namespace, name }, { [PING_ANNOTATION]: value }, signal);
    while (now() < sentAt + patience) {
      if (await Promise.race([wipe, sleep(POLL_MS, false, { signal })])) return true;
      const set = await client.get<ApplicationSet>(APPLICATION_SETS, key, { signal });
      const silent =
        'has not answered; if its controller never updates Applications, set its syncPolicy.applicationsSync to create-only';
      asking.waitFor(
        key,
        problemWith(set) ?? (patience > FIRST_PATIENCE_MS ? silent : 'has not finished writing its members'),
      );
    }
    await annotateApplication(client, { namespace, name }, { [PING_ANNOTATION]: null }, signal);
    return false;
  } catch (error) {
    if (hasStatus(error, 404)) return false;
    throw error;
  } finally {
    unobserve();
  }
}

function deferred(): { promise: Promise<true>; resolve: () => void } {
  let resolve = () => {};
  const promise = new Promise<true>((done) => (resolve = () => done(true)));
  return { promise, resolve };
}

/**
 * Waits until an ApplicationSet's controller has made a whole pass over its members. Passes follow one another and
 * each visits a member once, in no order that can be relied on. So one wipe shows a pass under way, a second that it
 * ended, and a third that a pass which began after the question ended.
 */
export async function askSet(
  asking: Asking,
  key: ObjectKey,
  members: readonly Member[],
  hasOwner: boolean,
): Promise<Reply> {
  const { client, signal, scope } = asking;
  const read = () => client.get<ApplicationSet>(APPLICATION_SETS, key, { signal });
  const set = await read();
  const generators = [...generatorsIn(set.spec.generators)];
  const tracks = generators
    .filter(([kind]) => kind === 'git')
    .map(([, { repoURL, revision }]) => ({ track: trackOf({ repoURL, targetRevision: revision } as Source) }));
  if (/^create-(only|delete)$/.test(set.spec.syncPolicy?.applicationsSync ?? '')) return { tracks, cannotAnswer: true };
  const fedByGit = hasOwner || generators.some(([kind]) => READS_GIT.has(kind));
  if (!fedByGit && scope === 'commit') return { tracks };
  // If nothing feeds the set, the pass that made the holds is the one to see out.
  const needed = !fedByGit && scope === 'spec' ? 2 : 3;

  for (let [attempt, wipes] = [0, 0]; ;) {
    // A set that does not delete leaves behind members that it no longer visits.
    const member = members.at(-1 - (attempt % members.length));
    const patience = Math.min(FIRST_PATIENCE_MS * 2 ** attempt, LONGEST_PATIENCE_MS);
    if (member && (await ping(asking, key, member, patience))) wipes++;
    else [attempt, wipes] = [attempt + 1, 0];
    if (wipes < needed) continue;
    let problem = problemWith(await read());
    if (!problem) return { tracks };
    for (
      const until = asking.now() + LONGEST_PATIENCE_MS;
      problem && asking.now() < until;
      problem = problemWith(await read())
    ) {
      asking.waitFor(key, problem);
      await sleep(POLL_MS, undefined, { signal });
    }
    wipes = 0;
  }
}
