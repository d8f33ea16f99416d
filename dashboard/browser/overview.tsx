import { useState } from 'preact/hooks';
import type { Rollout } from './live.js';
import { Pipeline } from './pipeline.js';
import { Phase, phaseOf, Summary } from './summary.js';
import { count } from './text.js';

/** What waits for a person comes first. */
const URGENCY = ['Halted', 'RolledBack', 'RollingBack', 'Missing', 'NeedsApproval', 'Paused', 'Progressing', 'New'];
const ROLLOUTS_A_PAGE = 50;

function rank({ view }: Rollout): number {
  const at = URGENCY.indexOf(phaseOf(view));
  return at < 0 ? URGENCY.length : at;
}

export function Overview({ rollouts }: { rollouts: ReadonlyMap<string, Rollout> }) {
  const [filter, setFilter] = useState('');
  const [limit, setLimit] = useState(ROLLOUTS_A_PAGE);
  const wanted = filter.trim().toLowerCase();
  const shown = [...rollouts]
    .filter(([key, { members }]) => key.includes(wanted) || [...members.keys()].some((name) => name.includes(wanted)))
    .sort(([keyA, a], [keyB, b]) => rank(a) - rank(b) || keyA.localeCompare(keyB));
  return (
    <>
      <div class="title">
        <h1 tabIndex={-1}>Rollouts</h1>
        <input
          type="search"
          class="end"
          aria-label="Find a rollout or a member"
          placeholder="Find a rollout or a member  /"
          onInput={(event) => setFilter(event.currentTarget.value)}
        />
      </div>
      {shown.slice(0, limit).map(([key, rollout]) => (
        <section key={key} class="rollout" aria-label={key}>
          <div class="title">
            <h2>
              <a href={`#/${key}`}>{rollout.view.name}</a>
            </h2>
            <Phase view={rollout.view} />
            <span class="muted end">{rollout.view.namespace}</span>
          </div>
          <Summary view={rollout.view} />
          <Pipeline rollout={rollout} />
        </section>
      ))}
      {shown.length > limit && (
        <button onClick={() => setLimit(limit + ROLLOUTS_A_PAGE)}>{count(shown.length - limit)} more…</button>
      )}
      {shown.length === 0 && <p class="muted">{wanted ? 'Nothing matches.' : 'There are no WaveRollouts here.'}</p>}
    </>
  );
}
