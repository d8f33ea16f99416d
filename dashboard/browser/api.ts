import { useEffect, useState } from 'preact/hooks';
import type { Command } from '../../api/commands.js';
import type { Outcome, RolloutView } from '../protocol.js';

const TOKEN_KEY = 'wavegate-token';

export class Unauthorized extends Error {}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** Moves the token out of the address, so that it is in no bookmark, screen share or link that is copied from there. */
export function takeToken(): boolean {
  const [, token] = /^#token=([\w-]+)$/.exec(location.hash) ?? [];
  if (!token) return false;
  localStorage.setItem(TOKEN_KEY, token);
  history.replaceState(null, '', '#/');
  return true;
}

export async function call(path: string, init?: RequestInit): Promise<Response> {
  const headers = { authorization: `Bearer ${localStorage.getItem(TOKEN_KEY)}`, 'content-type': 'application/json' };
  const response = await fetch(`/api/${path}`, { ...init, headers });
  if (response.ok) return response;
  const { message } = (await response.json()) as Outcome;
  throw response.status === 401 ? new Unauthorized(message) : new Error(message);
}

export const pathOf = ({ namespace, name }: RolloutView, ...rest: string[]): string =>
  ['rollouts', namespace, name, ...rest].map(encodeURIComponent).join('/');

export async function steer(view: RolloutView, command: Command): Promise<Outcome> {
  const response = await call(pathOf(view, 'commands'), { method: 'POST', body: JSON.stringify(command) });
  return (await response.json()) as Outcome;
}

/** With neither field, the answer is on its way. */
export interface Fetched<T> {
  readonly value?: T;
  readonly error?: string;
}

/** Asks again whenever `version` changes, and keeps the last answer meanwhile. */
export function useFetched<T>(path: string, version: unknown): Fetched<T> {
  const [fetched, setFetched] = useState<Fetched<T>>({});
  useEffect(() => {
    const abort = new AbortController();
    call(path, { signal: abort.signal })
      .then(async (response) => setFetched({ value: (await response.json()) as T }))
      .catch((error: unknown) => abort.signal.aborted || setFetched({ error: messageOf(error) }));
    return () => abort.abort();
  }, [path, version]);
  return fetched;
}
