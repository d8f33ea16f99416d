import { useState } from 'preact/hooks';
import type { Fate } from '../../api/member-state.js';
import type { HeldChange } from '../protocol.js';
import { count } from './text.js';

const NAMES_SHOWN = 6;
const CHANGES_A_PAGE = 50;
const LINE_CLASSES: Record<string, string> = { '+': 'added', '-': 'removed', '@': 'hunk' };
const FATES: Record<Fate, string> = {
  Held: 'held',
  Queued: 'queued behind the change under way',
  Discarded: 'discarded, and will not be delivered',
};

/** A character that reorders text could make a diff read as another. */
const visible = (line: string) =>
  line.replace(/\p{Bidi_Control}/gu, (mark) => `‹U+${mark.charCodeAt(0).toString(16)}›`);

function Names({ names }: { names: readonly string[] }) {
  const more = names.slice(NAMES_SHOWN);
  const first = names.slice(0, NAMES_SHOWN).join(', ');
  if (more.length === 0) return <>{first}</>;
  return (
    <details>
      <summary>
        {first} and {count(more.length)} more
      </summary>
      {more.join(', ')}
    </details>
  );
}

function Section({ about, lines }: { about: string; lines: readonly string[] }) {
  return (
    <pre>
      <span class="about">{visible(about)}</span>
      {lines.map((line) => (
        <span class={LINE_CLASSES[line.charAt(0)]}>{visible(line)}</span>
      ))}
    </pre>
  );
}

export function Changes({ changes }: { changes: readonly HeldChange[] }) {
  const [limit, setLimit] = useState(CHANGES_A_PAGE);
  return (
    <>
      {changes.slice(0, limit).map(({ members, specs, commits, corrupt }) => (
        <figure class="diff">
          <figcaption>
            <Names names={members} />
          </figcaption>
          {corrupt && <Section about={`The hold record cannot be used: ${corrupt}`} lines={[]} />}
          {commits.map(({ fate, repository, ref, from = '(never synced)', to }) => (
            <Section about={`Commit to ${repository}@${ref}, ${FATES[fate]}`} lines={[`-${from}`, `+${to}`]} />
          ))}
          {specs.map(({ fate, diff }) => (
            <Section about={`Spec, ${FATES[fate]}`} lines={diff} />
          ))}
        </figure>
      ))}
      {changes.length > limit && (
        <button onClick={() => setLimit(limit + CHANGES_A_PAGE)}>{count(changes.length - limit)} more diffs…</button>
      )}
    </>
  );
}
