import type { Source } from './application.js';
import { digestOf } from './spec.js';

/** A repository and a ref that a source follows. Members on one track receive the same commits. */
export interface Track {
  readonly id: string;
  /** The repository's last path segment, which is the same however its address is spelt. */
  readonly repository: string;
  readonly ref: string;
}

export function trackOf({ repoURL = '', chart, targetRevision }: Source): Track {
  const address = repoURL
    .toLowerCase()
    .replace(/^([a-z+]+:\/\/)?([^@/]*@)?/, '')
    // Another port may be another server. If it is the same one, the two tracks still move together.
    .replace(/:(22|80|443)(\/|$)|:(?!\d+(\/|$))\/?/, '/')
    .replace(/(\.git)?\/*$/, '');
  const ref = (targetRevision ?? '').replace(/^refs\/(heads|tags)\//, '') || 'HEAD';
  const repository = chart ?? address.slice(address.lastIndexOf('/') + 1);
  return { id: digestOf(`${address} ${chart ?? ''} ${ref}`).slice(0, 12), repository, ref };
}

/** `HEAD` and version ranges stand for other refs. */
const isIndirect = (ref: string) => /^HEAD$|[*^~<>=|, ]|(^|\.)[xX](\.|$)/.test(ref);

/** Whether one commit could move both tracks. */
export function mayMoveTogether(a: Track, b: Track): boolean {
  return a.repository === b.repository && (a.ref === b.ref || isIndirect(a.ref) || isIndirect(b.ref));
}
