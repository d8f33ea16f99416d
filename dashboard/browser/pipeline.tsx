import type { ComponentChildren } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { WaveStatus } from '../../api/rollout-status.js';
import type { MemberRow, MemberState } from '../protocol.js';
import type { Rollout } from './live.js';
import { Ago, Badge, count, Countdown, Message, words } from './text.js';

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

function Gates({ soakEndsAt, checks = [], approval }: WaveStatus) {
  return (
    <ul class="gates">
      {approval && (
        <li data-tone="Passed">
          <b>Approved</b> by {approval.by}, <Ago time={approval.at} />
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

function Card(props: { name: string; phase: string; current?: boolean; children: ComponentChildren }) {
  const { name, phase, current, children } = props;
  return (
    <li class="wave" aria-label={name} aria-current={current ? 'step' : undefined} data-tone={phase}>
      <header>
        <h3>{name}</h3>
        <Badge name={phase} />
      </header>
      {children}
    </li>
  );
}

/** A rollout's waves in order. With `listing`, each also gives its reason and its members. */
export function Pipeline({ rollout: { view, members }, listing }: { rollout: Rollout; listing?: Listing }) {
  const { waves = [], wave: current } = view.status;
  const byWave = useMemo(() => {
    const groups = new Map<string | undefined, MemberRow[]>(waves.map(({ name }) => [name, []]));
    groups.set(undefined, []);
    for (const row of members.values()) (groups.get(row.wave) ?? groups.get(undefined))?.push(row);
    return groups;
  }, [view, members]);
  const unplaced = byWave.get(undefined) ?? [];
  return (
    <ol class="pipeline" aria-label="Waves">
      {waves.map((wave) => {
        const rows = byWave.get(wave.name) ?? [];
        return (
          <Card key={wave.name} name={wave.name} phase={wave.phase} current={wave.name === current}>
            <Tally rows={rows} />
            <Gates {...wave} />
            {listing && wave.message && (
              <p class="waits">
                <Message text={wave.message} />
              </p>
            )}
            {listing && <Members rows={rows} {...listing} />}
          </Card>
        );
      })}
      {unplaced.length > 0 && (
        <Card key="in no wave" name="In no wave" phase="Unplaced">
          <Tally rows={unplaced} />
          {listing && <Members rows={unplaced} {...listing} />}
        </Card>
      )}
    </ol>
  );
}
