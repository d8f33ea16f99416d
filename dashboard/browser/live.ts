import { useEffect, useState } from 'preact/hooks';
import type { MemberRow, RolloutView, Settings, Update } from '../protocol.js';
import { call, messageOf, Unauthorized } from './api.js';

/** Three of the server's heartbeats. */
const SILENCE_MS = 6000;
const RETRY_MS = 1000;

export interface Rollout {
  readonly view: RolloutView;
  readonly members: ReadonlyMap<string, MemberRow>;
}

export interface Live {
  /** Absent until the server has answered once. */
  readonly rollouts?: ReadonlyMap<string, Rollout>;
  readonly settings?: Settings;
  /** Why what is shown may be out of date. */
  readonly problem?: string;
  readonly eventsProblem?: string;
}

function apply(live: Live, { settings, problem, eventsProblem, rollouts: updates }: Update): Live {
  if (!settings && updates.length === 0 && problem === live.problem && eventsProblem === live.eventsProblem)
    return live;
  const rollouts = new Map(settings ? [] : live.rollouts);
  for (const { key, view, changed, removed } of updates) {
    const members = new Map(rollouts.get(key)?.members);
    for (const name of removed) members.delete(name);
    for (const row of changed) members.set(row.name, row);
    if (view) rollouts.set(key, { view, members });
    else rollouts.delete(key);
  }
  return { rollouts, settings: settings ?? live.settings, problem, eventsProblem };
}

/** Hands over each update until the stream ends or falls silent. */
async function read(onUpdate: (update: Update) => void, stop: AbortSignal): Promise<void> {
  const silence = new AbortController();
  const wait = () => setTimeout(() => silence.abort(), SILENCE_MS);
  let timer = wait();
  const { body } = await call('updates', { signal: AbortSignal.any([stop, silence.signal]) });
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  let partial = '';
  for (let chunk; (chunk = (await reader?.read())?.value) !== undefined;) {
    clearTimeout(timer);
    const lines = (partial + chunk).split('\n');
    partial = lines.pop() ?? '';
    for (const line of lines) onUpdate(JSON.parse(line) as Update);
    timer = wait();
  }
}

async function follow(setLive: (change: (live: Live) => Live) => void, stop: AbortSignal): Promise<void> {
  while (!stop.aborted) {
    const error: unknown = await read((update) => setLive((live) => apply(live, update)), stop).catch(
      (e: unknown) => e,
    );
    if (stop.aborted) return;
    const problem =
      error instanceof Unauthorized
        ? `Not signed in: ${messageOf(error)}.`
        : 'The connection to `wavegate dashboard` is lost. Trying again.';
    setLive((live) => ({ ...live, problem }));
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

/** A browser keeps only six connections to a server, so a tab gives up its own while it is hidden. */
export function useLive(): Live {
  const [live, setLive] = useState<Live>({});
  useEffect(() => {
    let stop: AbortController | undefined;
    const restart = () => {
      stop?.abort();
      stop = new AbortController();
      if (!document.hidden) void follow(setLive, stop.signal);
    };
    restart();
    document.addEventListener('visibilitychange', restart);
  }, []);
  return live;
}
