import { useState } from 'preact/hooks';
import type { Access, EventRow, MemberRow } from '../protocol.js';
import { actionsFor, type Action } from './actions.js';
import { pathOf, useFetched } from './api.js';
import { Dialog } from './dialog.js';
import { ApprovalDialog, MemberDialog } from './held.js';
import type { Live, Rollout } from './live.js';
import { Pipeline, STATES } from './pipeline.js';
import { Phase, Summary } from './summary.js';
import { Age, Message, words } from './text.js';

/** The dialog that is open. An action is kept as it was when chosen, so that what is confirmed is what was read. */
type Open = { member: string } | { wave: string; attempt: number } | { action: Action };

function Events({ events, problem }: { events: readonly EventRow[]; problem?: string }) {
  return (
    <section class="events" aria-label="Recent Events">
      <h2>Recent Events</h2>
      {(problem ?? events.length === 0) && <p class="muted">{problem ?? 'None.'}</p>}
      <ol>
        {events.map(({ id, at, warning, reason, message }) => (
          <li key={id}>
            <span class="muted">
              <Age time={at} /> ago
            </span>
            <b class={warning ? 'problem' : undefined}>{words(reason)}</b>
            <span>
              <Message text={message} />
            </span>
          </li>
        ))}
      </ol>
    </section>
  );
}

export function RolloutPage({ rollout, live }: { rollout: Rollout; live: Live }) {
  const { view, members } = rollout;
  const [open, setOpen] = useState<Open>();
  const [answer, setAnswer] = useState<string>();
  const [filter, setFilter] = useState('');
  const [state, setState] = useState('');
  const access = useFetched<Access>(pathOf(view, 'access'), live.problem);

  const blocked = live.problem ? 'Steering is off until the connection is back.' : access.value?.forbidden;
  // Where the question about access fails, the API server still has the last word.
  const off = !!blocked || !(access.value ?? access.error);
  const due = view.status.waves?.filter(({ pending }) => pending) ?? [];
  const shows = (row: MemberRow) => row.name.includes(filter) && (!state || row.state === state);
  const onClose = (message?: string) => {
    setOpen(undefined);
    setAnswer(message);
  };
  const dialog = { view, blocked, onClose };

  return (
    <>
      <div class="title">
        <h1 tabIndex={-1}>{view.name}</h1>
        <Phase view={view} />
        {view.exists && (
          <div class="actions end" role="group" aria-label="Steer" aria-describedby="blocked">
            {due.map(({ name: wave }) => (
              <button
                key={`approve ${wave}`}
                class="primary"
                disabled={off}
                title={blocked}
                onClick={() => setOpen({ wave, attempt: 0 })}
              >
                Approve {wave}…
              </button>
            ))}
            {actionsFor(view.status).map((action, index) => (
              <button
                key={index}
                disabled={off || !!action.inapplicable}
                title={blocked ?? action.inapplicable}
                onClick={() => setOpen({ action })}
              >
                {action.label}
              </button>
            ))}
          </div>
        )}
      </div>
      <Summary view={view} />
      <p id="blocked" class="note" data-tone="Paused">
        {view.exists && blocked}
      </p>
      <p role="status" class="note" data-tone="Ready">
        <Message text={answer} />
      </p>

      <div class="filters">
        <input
          type="search"
          aria-label="Find a member"
          placeholder="Find a member  /"
          onInput={(event) => setFilter(event.currentTarget.value.trim().toLowerCase())}
        />
        <select aria-label="State" onChange={(event) => setState(event.currentTarget.value)}>
          <option value="">Any state</option>
          {STATES.map((value) => (
            <option value={value}>{words(value)}</option>
          ))}
        </select>
        {view.status.ready && <span class="muted end">{view.status.ready} Ready</span>}
      </div>
      <Pipeline rollout={rollout} listing={{ shows, onOpen: (member) => setOpen({ member }) }} />
      <Events events={view.events} problem={live.eventsProblem} />

      {open && 'member' in open && (
        <MemberDialog
          {...dialog}
          name={open.member}
          row={members.get(open.member)}
          argoCdUrl={live.settings?.argoCdUrl}
        />
      )}
      {open && 'wave' in open && (
        <ApprovalDialog
          {...dialog}
          key={open.attempt}
          wave={open.wave}
          onReload={() => setOpen({ ...open, attempt: open.attempt + 1 })}
        />
      )}
      {open && 'action' in open && (
        <Dialog {...dialog} title={`${open.action.label}: ${view.name}`} choice={open.action.choice}>
          <p>
            <Message text={open.action.explanation} />
          </p>
        </Dialog>
      )}
    </>
  );
}
