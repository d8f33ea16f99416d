import { useMemo, useState } from 'preact/hooks';
import type { MemberState } from '../../api/member-state.js';
import type { WaveStatus } from '../../api/rollout-status.js';
import type { MemberRow } from '../protocol.js';
import type { Rollout } from './live.js';
import { Age, Badge, count, Countdown, Message, words } from './text.js';

/** In the order in which members are listed: what needs a look comes first. */
const RANKS: Record<MemberState, number> = {
  Failed: 0,
  RolledBack: 1,
  Unplaced: 2,
  Updating: 3,
  Held: 4,
  Discarded: 5,
  Excluded: 6,
  Ready: 7,
};
export const STATES = Object.keys(RANKS) as MemberState[];
/** The page stays small however large a wave is. */
const MEMBERS_AT_FIRST = 8;
const MEMBERS_A_PAGE = 100;

const collator = new Intl.Collator('en', { numeric: true });

interface Listing {
  shows: (row: MemberRow) => boolean;
  onOpen: (name: string) => void;
}

function Members({ rows, shows, onOpen }: Listing & { rows: readonly MemberRow[] }) {
  const [limit, setLimit] = useState(MEMBERS_AT_FIRST);
  const matching = rows
    .filter(shows)
    .sort((a, b) => RANKS[a.state] - RANKS[b.state] || collator.compare(a.name, b.name));
  return (
    <ul class="members">
      {matching.slice(0, limit).map(({ name, state, reason }) => (
        <li key={name}>
          <button class="member" data-tone={state} onClick={() => onOpen(name)}>
            <span class="name">{name}</span> <span class="state">{words(state)}</span>{' '}
            {reason && <span class="reason">{words(reason)}</span>}
          </button>
        </li>
      ))}
      {matching.length > limit && (
        <li key="more members">
          <button class="more" onClick={() => setLimit(limit + MEMBERS_A_PAGE)}>
            {count(matching.length - limit)} more…
          </button>
        </li>
      )}
      {matching.length === 0 && rows.length > 0 && <li class="muted">No member matches.</li>}
    </ul>
  );
}

function Tally({ rows }: { rows: readonly MemberRow[] }) {
  const shares = STATES.toReversed()
    .map((state) => ({ state, amount: rows.filter((row) => row.state === state).length }))
    .filter(({ amount }) => amount > 0);
  return (
    <>
      <div class="bar" aria-hidden="true">
        {shares.map(({ state, amount }) => (
          <span key={state} data-tone={state} style={{ flexGrow: amount }} />
        ))}
      </div>
      <p class="tally">
        {shares.map(({ state, amount }) => `${count(amount)} ${words(state)}`).join(' · ') || 'No members'}
      </p>
    </>
  );
}

function Gates({ soakEndsAt, checks = [], approval, pending }: WaveStatus) {
  return (
    <ul class="gates">
      {pending && (
        <li data-tone="NeedsApproval">
          <b>Approval</b> is needed
        </li>
      )}
      {approval && !pending && (
        <li data-tone="Passed">
          <b>Approved</b> by {approval.by}, <Age time={approval.at} /> ago
        </li>
      )}
      {soakEndsAt && (
        <li data-tone="Soaking">
          <b>Soak</b> ends in <Countdown time={soakEndsAt} />
        </li>
      )}
      {checks.map(({ name, result, message }) => (
        <li key={name} data-tone={result}>
          <b>
            {name}: {result}
          </b>{' '}
          {message}
        </li>
      ))}
    </ul>
  );
}

/** A rollout's waves in order. With `listing`, each also gives its reason and its members. */
export function Pipeline({ rollout: { view, members }, listing }: { rollout: Rollout; listing?: Listing }) {
  const { waves = [], wave: current } = view.status;
  const byWave = useMemo(() => {
    const groups = new Map<string | undefined, MemberRow[]>(waves.map(({ name }) => [name, []]));
    for (const row of members.values()) {
      if (groups.has(row.wave)) groups.get(row.wave)?.push(row);
      else groups.set(row.wave, [row]);
    }
    return groups;
  }, [view, members]);
  const names = [...byWave.keys()].sort((a, b) => Number(a === undefined) - Number(b === undefined));
  return (
    <ol class="pipeline" aria-label="Waves">
      {names.map((name) => {
        const rows = byWave.get(name) ?? [];
        // A wave has no status until Wavegate has seen it.
        const wave = waves.find((each) => each.name === name);
        const phase = name === undefined ? 'Unplaced' : (wave?.phase ?? 'New');
        const title = name ?? 'In no wave';
        return (
          <li
            key={title}
            class="wave"
            aria-label={title}
            aria-current={wave && name === current ? 'step' : undefined}
            data-tone={phase}
          >
            <header>
              <h3>{title}</h3>
              <Badge name={phase} />
            </header>
            <Tally rows={rows} />
            {wave && <Gates {...wave} />}
            {listing && wave?.message && (
              <p class="waits">
                <Message text={wave.message} />
              </p>
            )}
            {listing && <Members rows={rows} {...listing} />}
          </li>
        );
      })}
    </ol>
  );
}
