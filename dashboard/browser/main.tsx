import { render } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { takeToken } from './api.js';
import { useLive, type Live } from './live.js';
import { Overview } from './overview.js';
import { RolloutPage } from './rollout-page.js';
import { Message } from './text.js';

/** The `namespace/name` of the rollout in the address, or nothing for the overview. */
function useRoute(): string {
  const read = () => location.hash.slice('#/'.length);
  const [route, setRoute] = useState(read);
  useEffect(() => addEventListener('hashchange', () => (takeToken() ? location.reload() : setRoute(read()))), []);
  useEffect(() => {
    document.title = route ? `${route} · Wavegate` : 'Wavegate';
    document.querySelector('h1')?.focus();
  }, [route]);
  return route;
}

function Page({ live, route }: { live: Live; route: string }) {
  if (!live.rollouts) return live.problem ? null : <p class="muted">Loading…</p>;
  if (!route) return <Overview rollouts={live.rollouts} />;
  const rollout = live.rollouts.get(route);
  return rollout ? <RolloutPage key={route} rollout={rollout} live={live} /> : <p>There is no rollout {route} here.</p>;
}

function App() {
  const live = useLive();
  const route = useRoute();
  const { problem, settings, rollouts } = live;
  return (
    <>
      <header class="top">
        <nav>
          <a class="brand" href="#/">
            <img src="/icon.svg" alt="" /> Wavegate
          </a>
          {route && <a href="#/">All rollouts</a>}
          <span class="muted end">{settings && (settings.namespace ?? 'all namespaces')}</span>
          <span class="badge" data-tone={problem ? 'Failed' : rollouts && 'Ready'}>
            {problem ? 'Offline' : rollouts ? 'Live' : 'Connecting'}
          </span>
        </nav>
        <p role="alert" class="notice">
          {problem && <Message text={rollouts ? `${problem} What you see may be out of date.` : problem} />}
        </p>
      </header>
      <main>
        <Page live={live} route={route} />
      </main>
    </>
  );
}

addEventListener('keydown', (event) => {
  if (event.key !== '/' || event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  document.querySelector('input')?.focus();
});

takeToken();
render(<App />, document.body);
