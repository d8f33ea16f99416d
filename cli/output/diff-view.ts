import type { DiffGroup } from '../../operator/diff.js';
import type { CommitChange } from '../../operator/held-change.js';
import { someOf } from '../../operator/near-names.js';
import { commandLine } from '../../operator/rollouts.js';
import { paragraphs } from './table.js';
import type { Paint, Style } from './text.js';

const NAMES_LISTED = 8;
const LINE_STYLES: Record<string, Style | undefined> = { '+': 'green', '-': 'red', '@': 'cyan' };
const NOTES = {
  Held: '',
  Queued: ' (queued behind the change under way)',
  Discarded: ' (discarded: will not be delivered)',
};

/** Versions and tags stay whole. */
const short = (revision: string) => revision.replace(/^((?:sha256:)?[0-9a-f]{12})[0-9a-f]{28,}$/, '$1');

function commitLine({ fate, repository, ref, from, to }: CommitChange): string {
  return `# commit ${repository}@${ref}: ${from === undefined ? 'never synced' : short(from)} -> ${short(to)}${NOTES[fate]}`;
}

function renderGroup(
  { namespace, rollout, wave, members, specs, commits, corrupt }: DiffGroup,
  paint: Paint,
): string[] {
  const [first = ''] = members;
  const place = `rollout ${rollout}, ${wave === undefined ? 'no wave' : `wave ${wave}`}`;
  const who = `${members.length > 1 ? `the same for ${members.length} members, ` : ''}${someOf(members, NAMES_LISTED)}`;
  const cure = commandLine('discard', { namespace, name: rollout }, `--app ${first}`);
  return [
    paint(`# ${place}: ${who}`, 'bold'),
    ...(corrupt === undefined
      ? []
      : [
          paint(
            `# the hold record cannot be used (${corrupt}); apply the member again, or clear it with ${cure}`,
            'red',
          ),
        ]),
    ...commits.map((commit) => paint(commitLine(commit), 'yellow')),
    ...specs.flatMap(({ fate, diff }) => [
      paint(`--- ${fate === 'Queued' ? 'held' : 'live'}/${first}`, 'bold'),
      paint(`+++ ${fate.toLowerCase()}/${first}${NOTES[fate]}`, 'bold'),
      ...diff.map((line) => paint(line, fate === 'Discarded' ? 'dim' : LINE_STYLES[line.charAt(0)])),
    ]),
  ];
}

export const renderDiffs = (groups: readonly DiffGroup[], paint: Paint): string[] =>
  paragraphs(groups.map((group) => renderGroup(group, paint)));

/** For each wave that needs approval, the command that approves exactly what was shown. */
export function renderApprovals(groups: readonly DiffGroup[], paint: Paint): string[] {
  const lines = groups.flatMap(({ namespace, rollout: name, wave, change }) =>
    change
      ? [
          `# wave ${wave} needs approval: ${commandLine('approve', { namespace, name }, `--wave ${wave} --change ${change}`)}`,
        ]
      : [],
  );
  return [...new Set(lines)].map((line) => paint(line, 'yellow'));
}
