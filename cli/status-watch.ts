import { createLogUpdate } from 'log-update';
import type { RolloutObject } from '../api/rollout-status.js';
import { describeFailure } from '../operator/failures.js';
import { followRollouts, keyOf, type Scope } from '../operator/rollouts.js';
import type { KubeClient } from '../webhook/kube/client.js';
import { printDocument, type Format } from './output/documents.js';
import { plain, print, remark } from './output/text.js';

type Render = (rollouts: readonly RolloutObject[], now?: number) => string[];

interface Screen {
  show(rollouts: RolloutObject[]): void;
  /** Says that what is shown may be out of date, or with no text that it no longer is. */
  warn(text: string | undefined): void;
  close?(): void;
}

const FRAME_MS = 200;

/** Redraws in place, also between changes, so that ages and countdowns move. */
function terminal(render: Render): Screen {
  const draw = createLogUpdate(process.stdout, { showCursor: true });
  let shown: RolloutObject[] = [];
  let warning: string | undefined;
  const redraw = () => {
    // What does not fit is cut at the bottom, because the summary is at the top.
    const lines = [...(warning ? [plain(warning)] : []), ...render(shown)];
    const room = Math.max(2, process.stdout.rows - 2);
    draw(
      (lines.length > room ? [...lines.slice(0, room - 1), `(${lines.length - room + 1} more lines)`] : lines).join(
        '\n',
      ),
    );
  };
  const timer = setInterval(redraw, FRAME_MS);
  return {
    show: (rollouts) => (shown = rollouts),
    warn: (text) => (warning = text),
    close: () => clearInterval(timer),
  };
}

/** Appends each rollout that has changed, for a pipe or a log. */
function log(render: Render, output: Format | undefined): Screen {
  const startedAt = Date.now();
  let last = new Map<string, string>();
  let warned = false;
  return {
    show(rollouts) {
      const looks = (rollout: RolloutObject) =>
        output ? rollout.metadata.resourceVersion : render([rollout], startedAt).join();
      const before = last;
      last = new Map(rollouts.map((rollout) => [keyOf(rollout.metadata), looks(rollout)]));
      const changed = rollouts.filter(({ metadata }) => before.get(keyOf(metadata)) !== last.get(keyOf(metadata)));
      for (const key of before.keys()) if (!last.has(key)) remark(`${key} was deleted`);
      if (!output) return print(changed.length > 0 ? [...render(changed), ''] : []);
      for (const rollout of changed) {
        if (output === 'yaml') print(['---']);
        printDocument(rollout, output);
      }
    },
    warn(text) {
      if (warned !== !!text) remark(text ?? 'Connected again.');
      warned = !!text;
    },
  };
}

export async function watchStatus(
  client: KubeClient,
  scope: Scope,
  render: Render,
  output: Format | undefined,
): Promise<void> {
  // A terminal that reports no size, as under some CI runners, cannot be redrawn.
  const redraws = process.stdout.isTTY && process.stdout.rows > 0 && process.env.TERM !== 'dumb';
  const screen = redraws && !output ? terminal(render) : log(render, output);
  const look = (rollouts: RolloutObject[]) => {
    if (scope.name !== undefined && rollouts.length === 0) throw new Error(`the WaveRollout ${scope.name} was deleted`);
    screen.show(rollouts.sort((a, b) => (keyOf(a.metadata) < keyOf(b.metadata) ? -1 : 1)));
  };
  const onConnection = (error?: unknown) =>
    screen.warn(error ? `Out of date: ${describeFailure(error)}; trying again` : undefined);
  try {
    await followRollouts(client, scope, look, { onConnection });
  } finally {
    screen.close?.();
  }
}
