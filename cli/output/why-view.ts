import type { Explanation } from '../../operator/explain.js';
import type { Diagnosis } from '../../operator/why.js';
import { age, type View } from './status-view.js';
import { fields, state } from './table.js';

/** Argo CD's messages may run over several lines, which stay under their label. */
function argoRows({ argoMessages = [] }: Partial<Explanation> = {}, label: string) {
  return argoMessages
    .flatMap((message) => message.trim().split(/\r?\n/))
    .map((line, at) => [at === 0 ? label : '', line] as const);
}

export function renderDiagnosis(diagnosis: Diagnosis, { paint, now }: View): string[] {
  const { name, namespace, rollout, wave, held, blocker, trouble, excluded, since, waitsFor, cure } = diagnosis;
  const reason = (blocker ?? trouble)?.reason;
  const lasting = (time: string | undefined) => (time ? `, for ${age(time, now)}` : '');
  const earlier =
    blocker?.wave !== undefined && blocker.wave !== wave && !/^(Paused|Roll|Discarding)/.test(blocker.reason)
      ? `wave ${blocker.wave} has not passed: `
      : '';
  return fields(
    [
      ['Member', `${namespace}/${name}`],
      ['Rollout', rollout],
      ['Wave', wave ?? '<none>'],
      ['State', state(diagnosis.state)],
      ['Excluded', excluded?.message.replace(/^excluded /, '')],
      ['Held', held?.message],
      ['Not Ready', trouble?.message],
      ...argoRows(diagnosis, 'Argo CD'),
      ['Blocker', blocker && earlier + blocker.message],
      ...argoRows(waitsFor, 'Its error'),
      ['Reason', reason && reason + lasting(since)],
      ['Cure', cure],
    ],
    paint,
  );
}
