import logUpdate from 'log-update';
import type { RolloutObject } from '../api/rollout-status.js';
import { renderWaves } from '../cli/output/status-view.js';
import { paragraphs, state, table } from '../cli/output/table.js';
import { paintFor, print } from '../cli/output/text.js';
import { IMAGE, MEMBERS } from '../examples/fleet/fleet.js';
import type { Delivery } from '../lab/journal.js';

const paint = paintFor(process.stdout);
const STATES = { ready: 'Ready', progressing: 'Progressing', degraded: 'Failed' };

export const heading = (text: string): void => print(['', paint(text, 'bold')]);

function renderWorkloads(journal: Delivery[]): string[] {
  const rows = MEMBERS.map(({ name, wave }) => {
    const last = journal.findLast((each) => each.name === name);
    return [name, wave, last?.image.slice(IMAGE.length + 1) ?? '-', last ? state(STATES[last.state]) : '-'];
  });
  return table(['DEPLOYMENT', 'WAVE', 'TAG', 'STATE'], rows, paint);
}

/** One change as it goes: redrawn in place on a terminal, and elsewhere printed whenever a Deployment has moved. */
export class Screen {
  private frame: string[] = [];
  private printed?: { frame: string; workloads: string };

  show(rollout: RolloutObject | undefined, journal: Delivery[]): void {
    const workloads = renderWorkloads(journal);
    const { phase, message } = rollout?.status ?? {};
    const summary = phase ? [paint([phase, message].filter(Boolean).join(': '))] : [];
    this.frame = [
      '',
      ...paragraphs([rollout ? renderWaves(rollout, { paint, now: Date.now() }) : [], workloads, summary]),
    ];
    if (process.stdout.isTTY) logUpdate(this.frame.join('\n'));
    else if (workloads.join() !== this.printed?.workloads) this.print(workloads.join());
  }

  /** Leaves the last frame standing. */
  done(): void {
    if (process.stdout.isTTY) logUpdate.done();
    else if (this.frame.join() !== this.printed?.frame) this.print('');
  }

  private print(workloads: string): void {
    print(this.frame);
    this.printed = { frame: this.frame.join(), workloads };
  }
}
