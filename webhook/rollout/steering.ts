import { isDeepStrictEqual } from 'node:util';
import { parseCommand, type Command } from '../../api/commands.js';
import { COMMAND_PREFIX, PAUSED_ANNOTATION } from '../../api/names.js';
import { MAX_PINS, type Exclusion, type RolloutObject } from '../../api/rollout-status.js';
import { dueDigest } from './approval.js';
import { iso, type Draft, type Wave } from './draft.js';
import { heldDigest } from './member.js';
import { lastSyncedOn, pinsFor, presentHeads } from './pins.js';
import { wantsSync } from './ready.js';
import { plural } from './reasons.js';
import { beginRollback, endRollback } from './rollback.js';
import { startRound } from './settle.js';
import { excludes } from './standing.js';

const COMMANDS_KEPT = 20;
const MAX_LISTED = 100;
/** A command that cannot be carried out in this time is dropped, so that it does not take effect by surprise. */
const PATIENCE_MS = 10 * 60_000;
/** The waits that `promote` skips by name. It skips the others by waiving what the wave has at the time. */
const NAMED_WAITS = ['Settling', 'Dependency', 'EmptyWave', 'Unapplied', 'DiscardedEarlier'];
const WAVE_WAITS = [
  'MembersFailed',
  'NotReady',
  'MaxUpdate',
  'Soaking',
  'Checking',
  'CheckInconclusive',
  'CheckFailed',
];

/** A command that does not apply to the rollout as it stands. */
class Rejection extends Error {}

type Of<Verb extends Command['verb']> = Extract<Command, { verb: Verb }>;

/** The commands on a WaveRollout, oldest first, by id. */
export function commandsOf({ metadata }: RolloutObject): [string, string][] {
  return Object.entries(metadata.annotations ?? {})
    .filter(([key]) => key.startsWith(COMMAND_PREFIX))
    .map(([key, text]): [string, string] => [key.slice(COMMAND_PREFIX.length), text])
    .sort(([a], [b]) => (a < b ? -1 : 1));
}

/** Argo CD acts for its users under its own account, so it cannot say who they are. */
function author({ by }: { by?: string }): string {
  if (!by) return 'an unknown user';
  return /^system:serviceaccount:.*argocd-server$/.test(by) ? 'someone through Argo CD' : by;
}

function memberNamed(draft: Draft, name: string) {
  const standing = draft.find(name);
  if (!standing) throw new Rejection(`${name} is not a member of this rollout`);
  return standing;
}

function approve(draft: Draft, { wave: name, change }: Omit<Of<'approve'>, 'verb'>, by: string): string {
  const wave = draft.waves.find((each) => each.name === name);
  if (!wave?.state.pending) throw new Rejection(`wave ${name} is not waiting for approval`);
  // An approver picks among the commits that were shown, and cannot name others.
  const wasShown = ([track, revision]: [string, string]) => {
    const head = draft.tracker.heads.get(track);
    return [wave.state.pending?.revisions?.[track], head?.revision, ...(head?.earlier ?? [])].includes(revision);
  };
  if (change.digest !== dueDigest(draft, wave) || !Object.entries(change.revisions ?? {}).every(wasShown)) {
    throw new Rejection(`what is held for wave ${name} has changed since it was shown; look at it again`);
  }
  wave.state.approval = { ...change, by, at: iso(draft.now) };
  return `approved wave ${name}`;
}

function promoteApp(draft: Draft, name: string): string {
  const { status } = draft;
  const { member } = memberNamed(draft, name);
  if (!member.hold?.active && !wantsSync(member, draft.tracker.isMember))
    throw new Rejection(`nothing is held for ${name}`);
  const others = status.promotedApps?.filter((app) => app.name !== name) ?? [];
  if (others.length >= MAX_LISTED) throw new Rejection(`${MAX_LISTED} promotions are still pending`);
  status.promotedApps = [...others, { name, digest: member.intent }];
  if (status.rollback) status.rollback.spared = [...new Set(status.rollback.spared).add(name)].slice(-MAX_LISTED);
  return `promoted ${name}`;
}

function promoteWave(draft: Draft, wave: Wave | undefined, by: string): string {
  const { status, digest, now } = draft;
  const { reason = '', message } = status;
  if (wave?.state.pending && reason === 'NeedsApproval')
    return approve(draft, { wave: wave.name, change: wave.state.pending }, by);
  if (NAMED_WAITS.includes(reason)) {
    const wait = reason === 'EmptyWave' ? `${reason} ${wave?.name}` : reason;
    status.skipped = { digest, revisions: presentHeads(draft), waits: [...(status.skipped?.waits ?? []), wait] };
  } else if (wave && WAVE_WAITS.includes(reason))
    Object.assign(wave.state, { promotedAt: iso(now), checks: undefined });
  else
    throw new Rejection(
      status.phase === 'Complete' ? 'the rollout is not waiting' : `promote cannot skip this wait: ${message}`,
    );
  return `skipped the wait: ${message}`;
}

function promote(draft: Draft, { app, full, since }: Of<'promote'>, by: string): string {
  const { status, digest } = draft;
  if (app !== undefined) return promoteApp(draft, app);
  if (!full && since && since !== status.since) throw new Rejection(`that wait is over, and now: ${status.message}`);
  if (!full)
    return promoteWave(
      draft,
      draft.waves.find(({ name }) => name === status.wave),
      by,
    );
  if (!status.change) throw new Rejection('no change is under way');
  if (status.rollback) throw new Rejection('the rollout is rolled back; send a new change, or run `wavegate retry`');
  const holding = draft.filter(({ member }) => member.hold?.active ?? member.sync !== 'Synced');
  status.fullPromotion = { digest, revisions: pinsFor(draft, holding), by, at: iso(draft.now) };
  // A hotfix must not queue behind the change that it fixes.
  status.batch = undefined;
  return 'promoted this change past all soaks, checks and approvals';
}

function discard(draft: Draft, { app, forget, shown }: Of<'discard'>): string {
  const { status, digest, tracker } = draft;
  const members = app === undefined ? [...draft.filter(Boolean), ...draft.unplaced] : [memberNamed(draft, app)];
  const specs = members.filter(({ member: { hold } }) => hold && (forget || hold.active || hold.corrupt));
  if (shown !== undefined && shown !== heldDigest(members.map(({ member }) => member)))
    throw new Rejection('what is held has changed since it was shown; look at it again');
  if (app !== undefined && members[0]?.member.hold?.active) {
    const later = draft.waves.slice(draft.waves.findIndex((wave) => wave.members.some(({ name }) => name === app)) + 1);
    const [next] = draft.unplaced.some(({ name }) => name === app)
      ? []
      : draft.filter(({ member }) => member.hold?.active, later);
    if (next)
      throw new Rejection(
        `${next.name}, in a later wave, would then get a change that ${app} never ran; discard it first, or the whole rollout's`,
      );
  }
  const commits = (app === undefined ? members : [])
    .filter(({ member }) => member.lastSync && wantsSync(member, tracker.isMember))
    .flatMap(({ member }) =>
      member.revisions.filter((revision, at) => revision !== lastSyncedOn(member, member.tracks[at]?.id ?? '')),
    );
  if (specs.length + commits.length === 0)
    throw new Rejection(app === undefined ? 'nothing is held' : `no change to the spec of ${app} is held`);
  const revisions = [...new Set([...(status.discardedRevisions ?? []), ...commits])];
  if (revisions.length > MAX_PINS)
    throw new Rejection(`more than ${MAX_PINS} commits are held; pause the rollout and revert them`);
  Object.assign(status, { discarding: { digest, app, forget }, restoring: undefined, batch: undefined });
  status.discardedRevisions = revisions.length ? revisions : undefined;
  return `discarded ${plural(specs.length, 'held spec')} and ${plural(new Set(commits).size, 'held commit')}`;
}

const sameTarget = (a: Pick<Exclusion, 'app' | 'selector'>, b: typeof a) =>
  a.app === b.app && isDeepStrictEqual(a.selector, b.selector);

function exclude(draft: Draft, { selector, app, reason, until }: Of<'exclude'>, by: string): string {
  const exclusion = { selector, app, reason, until, by };
  const matched = draft.filter(({ member }) => excludes(exclusion, member));
  if (matched.length === 0) throw new Rejection('no member matches');
  if (Date.parse(until) <= draft.now) throw new Rejection('the expiry has passed');
  const others = draft.status.exclusions?.filter((each) => !sameTarget(each, exclusion)) ?? [];
  if (others.length >= MAX_LISTED)
    throw new Rejection(`there are ${MAX_LISTED} exclusions already; use a selector for several members`);
  draft.status.exclusions = [...others, exclusion];
  return `excluded ${plural(matched.length, 'member')} until ${until}: ${reason}`;
}

function include({ status }: Draft, command: Of<'include'>): string {
  const all = command.app === undefined && !command.selector;
  const [before = [], kept = []] = [
    status.exclusions,
    status.exclusions?.filter((each) => !all && !sameTarget(each, command)),
  ];
  if (kept.length === before.length)
    throw new Rejection(all ? 'nothing is excluded' : 'no exclusion was given in those terms');
  status.exclusions = kept;
  return `ended ${plural(before.length - kept.length, 'exclusion')}`;
}

function carryOut(draft: Draft, command: Command, by: string): string {
  const { status, now } = draft;
  switch (command.verb) {
    case 'pause':
      status.paused ??= { by, at: iso(now) };
      return 'paused';
    case 'resume':
      status.paused = undefined;
      return 'resumed';
    case 'approve':
      return approve(draft, command, by);
    case 'promote':
      return promote(draft, command, by);
    case 'discard':
      return discard(draft, command);
    case 'exclude':
      return exclude(draft, command, by);
    case 'include':
      return include(draft, command);
    case 'rollback':
      if (status.rollback) throw new Rejection('the rollout is rolled back already');
      if (!beginRollback(draft, `${by} asked for it`, status.previousGoodAt))
        throw new Rejection('no member has an earlier good state on record');
      return 'rolling back';
    case 'retry':
      endRollback(draft);
      Object.assign(status, {
        retriedAt: iso(now),
        restoring: true,
        discarding: undefined,
        discardedRevisions: undefined,
      });
      return 'retrying';
    case 'recheck':
      return 'looked for changes';
  }
}

/** Carries out the operators' commands, each once. Their effects go into the status, which Git does not overwrite. */
export function steer(draft: Draft): void {
  const { status, memory, now } = draft;
  const pausedBy = draft.snapshot.rollout.metadata.annotations?.[PAUSED_ANNOTATION];
  if (pausedBy !== undefined && !status.formatVersion) status.paused = { by: pausedBy.slice(0, 256), at: iso(now) };
  const pending: Record<string, number> = {};
  for (const [id, text] of commandsOf(draft.snapshot.rollout)) {
    if (status.commands?.some((done) => done.id === id)) continue;
    const command = parseCommand(text);
    const by = 'problem' in command ? author({}) : author(command);
    let result: { verb: string; ok: boolean; message: string };
    try {
      if ('problem' in command) throw new Rejection(`not a command: ${command.problem}`);
      // These two are about the newest change, which Argo CD may not have noticed yet.
      const seenAt = memory.commands?.[id] ?? now;
      if (
        (command.verb === 'recheck' || (command.verb === 'promote' && command.full)) &&
        (memory.checkedAt ?? 0) < seenAt
      ) {
        if (draft.reached(seenAt + PATIENCE_MS))
          throw new Rejection(`gave up: ${draft.snapshot.answers?.waiting ?? 'Argo CD does not answer'}`);
        pending[id] = seenAt;
        continue;
      }
      result = { verb: command.verb, ok: true, message: carryOut(draft, command, by) };
      // While an operator thought it over, a revert may have been committed without anyone noticing.
      if (['approve', 'resume', 'retry'].includes(command.verb) && status.change) startRound(draft, 'all');
    } catch (error) {
      if (!(error instanceof Rejection)) throw error;
      result = { verb: 'verb' in command ? command.verb : 'unknown', ok: false, message: error.message };
    }
    status.commands = [...(status.commands ?? []), { id, by, ...result }];
  }
  memory.commands = pending;
  // A result stays for as long as its annotation does, or the command would be carried out again.
  const present = new Set(commandsOf(draft.snapshot.rollout).map(([id]) => id));
  status.commands &&= status.commands.filter(
    ({ id }, index, all) => present.has(id) || index >= all.length - COMMANDS_KEPT,
  );
}
