import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { HOLD_ANNOTATION, PING_ANNOTATION } from '../../api/names.js';
import type { Application, ApplicationSet, Source } from '../argo/application.js';
import { childrenOf, type ObjectKey } from '../argo/owners.js';
import { isObject } from '../argo/spec.js';
import { trackOf } from '../argo/tracks.js';
import { hasStatus } from '../kube/client.js';
import { APPLICATIONS } from '../kube/resources.js';
import { project, type Member } from '../rollout/member.js';
import { readUntil, type Asking, type Reply } from './asking.js';
import { applicationKey, readOwner, type Owner } from './lineage.js';
import { annotateApplication } from './member-writes.js';

const POLL_MS = 1000;
const LONGEST_POLL_MS = 10_000;
const FIRST_PATIENCE_MS = 10_000;
/** A pass writes every held member, one at a time, at fifty a second at best. */
const PATIENCE_PER_MEMBER_MS = 100;
const LONGEST_PATIENCE_MS = 300_000;
const SILENT =
  "has not answered: its controller must be free to remove its members' annotations; " +
  'if it never updates Applications, set syncPolicy.applicationsSync to create-only';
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

const isFailing = ({ status }: ApplicationSet): boolean =>
  !!status?.conditions?.some(({ type, status: state }) => type === 'ErrorOccurred' && state === 'True');

const neverUpdates = ({ spec }: ApplicationSet) =>
  /^create-(only|delete)$/.test(spec.syncPolicy?.applicationsSync ?? '');

function problemWith(set: ApplicationSet): string | undefined {
  const kept = set.spec.preservedFields?.annotations?.find((key) => key === HOLD_ANNOTATION || key === PING_ANNOTATION);
  if (kept && !neverUpdates(set))
    return `preserves the annotation ${kept}, which hides its reverts; take that out of preservedFields`;
  return isFailing(set)
    ? 'reports ErrorOccurred, so it may not have written every member; see its conditions'
    : undefined;
}

/** Takes back a ping that is no longer waited for, unless a later question has replaced it with its own. */
async function withdraw({ client }: Asking, { namespace, name }: ObjectKey, value: string): Promise<void> {
  const path = `/metadata/annotations/${PING_ANNOTATION.replace('/', '~1')}`;
  const patch = [
    { op: 'test', path, value },
    { op: 'remove', path },
  ];
  // It fails when the ping has gone. If it fails otherwise, the set's next pass or the next ping removes it.
  await client.patch(APPLICATIONS, { namespace, name }, patch, { type: 'json' }).catch(() => {});
}

/** `unclear`: the ping has gone, but that may not have been the set's doing. */
type Echo = 'wiped' | 'unclear' | 'silent';

/** Puts a throwaway annotation on one of the set's Applications, and says whether its controller wiped it in time. */
async function ping(asking: Asking, set: Owner, target: ObjectKey, attempt: number): Promise<Echo> {
  const { client, signal, now } = asking;
  const patience =
    Math.min(FIRST_PATIENCE_MS * 2 ** attempt, LONGEST_PATIENCE_MS) + set.members.length * PATIENCE_PER_MEMBER_MS;
  const [value, sentAt] = [randomUUID(), now()];
  const watched = set.members.length > 0;
  const ended = new AbortController();
  let echo: Echo = 'silent';
  let pinged: Member | undefined;
  let see: (seen: Member) => void = () => {};
  const gone = new Promise<Echo>((resolve) => {
    see = (seen) => {
      if (!pinged && seen.ping !== value) return;
      if (!pinged && watched) asking.caughtUp(sentAt);
      // When a refresh was an Application's only annotation, Argo CD ends it by removing all the annotations.
      if (seen.ping === undefined) resolve(pinged?.refreshing && !seen.refreshing ? 'unclear' : 'wiped');
      pinged = seen;
    };
  });
  const unobserve = asking.observe(target.name, see);
  try {
    // Aborting the call would leave it unknown whether there is a ping to take back.
    signal.throwIfAborted();
    const sent = await annotateApplication(client, target, { [PING_ANNOTATION]: value }).catch((error: unknown) => {
      if (!hasStatus(error, 404)) throw error;
    });
    const outcomes = [gone];
    if (sent && !watched) {
      const isWiped = (app: Application) => {
        see(project(app));
        return app.metadata.annotations?.[PING_ANNOTATION] === undefined;
      };
      const polling = { ...asking, signal: AbortSignal.any([signal, ended.signal]) };
      outcomes.push(readUntil(polling, target, isWiped, sent).then(() => gone));
    }
    for (let pause = POLL_MS; ; pause = Math.min(pause * 1.5, LONGEST_POLL_MS)) {
      echo = await Promise.race([...outcomes, sleep(Math.min(pause, sentAt + patience - now()), echo, { signal })]);
      if (echo !== 'silent' || now() >= sentAt + patience) return echo;
      const waiting = attempt > 0 ? SILENT : 'has not finished writing its members';
      asking.waitFor(set.key, problemWith(await readOwner(client, set.key, signal)) ?? waiting);
    }
  } finally {
    ended.abort();
    unobserve();
    if (echo === 'silent') await withdraw(asking, target, value);
  }
}

/** Waits, for a long while at most, until the set has no problem. Says whether it had none to begin with. */
async function isSound(asking: Asking, key: ObjectKey): Promise<boolean> {
  const { client, signal, now } = asking;
  const until = now() + LONGEST_PATIENCE_MS;
  for (let sound = true; now() < until; sound = false) {
    const problem = problemWith(await readOwner(client, key, signal));
    if (!problem) return sound;
    asking.waitFor(key, problem);
    await sleep(POLL_MS, undefined, { signal });
  }
  return false;
}

/**
 * Waits until an ApplicationSet's controller has made a whole pass over its members. Passes follow one another and
 * each visits a member once, in no order that can be relied on. So one wipe shows a pass under way, a second that it
 * ended, and a third that a pass which began after the question ended.
 */
async function seePassOut(asking: Asking, owner: Owner): Promise<Reply> {
  const { key, members, below } = owner;
  const { client, signal, scope } = asking;
  const set = await readOwner<ApplicationSet>(client, key, signal);
  const generators = [...generatorsIn(set.spec.generators)];
  const tracks = generators
    .filter(([kind]) => kind === 'git')
    .map(([, { repoURL, revision }]) => ({ track: trackOf({ repoURL, targetRevision: revision } as Source) }));
  if (neverUpdates(set)) {
    // It still creates members, and one that it failed to create may belong before the others.
    for (let sound = !asking.deploying; !sound;) sound = await isSound(asking, key);
    return { tracks, cannotAnswer: true };
  }
  const fedByGit = !!owner.above || generators.some(([kind]) => READS_GIT.has(kind));
  if (!fedByGit && scope === 'commit') return { tracks };
  // If nothing feeds the set, the pass that made the holds is the one to see out.
  const needed = !fedByGit && scope === 'spec' ? 2 : 3;
  // That pass has been to the member that it wrote last, so there the first wipe is already the next one's.
  const visited = needed === 2 ? members.find(({ name }) => name === asking.writtenLast(key.name)) : undefined;

  // A set that generates only parents has no member to ping.
  const targets =
    members.length > 0
      ? [...members, ...(visited ? [visited] : [])].map(applicationKey)
      : below.map((each) => each.key);

  for (let [attempt, wipes] = [0, visited ? 1 : 0]; ;) {
    // A set that does not delete leaves behind members that it no longer visits.
    const target = targets.at(-1 - (attempt % targets.length));
    if (!target) return { tracks, cannotAnswer: true };
    const echo = await ping(asking, owner, target, attempt);
    if (echo === 'wiped') wipes++;
    else if (echo !== 'unclear') [attempt, wipes] = [attempt + 1, 0];
    if (wipes < needed) continue;
    if (await isSound(asking, key)) return { tracks };
    wipes = 0;
  }
}

/** Waits until an ApplicationSet has written all that it is going to. In a first deployment, lists the parents among that. */
export async function askSet(asking: Asking, owner: Owner): Promise<Reply> {
  const reply = await seePassOut(asking, owner);
  asking.waitFor(owner.key, undefined);
  if (!asking.deploying || owner.below.length === 0) return reply;
  return { ...reply, children: childrenOf(await readOwner(asking.client, owner.key, asking.signal)) };
}
