import { Fragment } from 'preact';
import type { WaveStatus } from '../../api/rollout-status.js';
import type { MemberDetail, MemberRow, Review } from '../protocol.js';
import { pathOf, useFetched, type Fetched } from './api.js';
import { Changes } from './changes.js';
import { Dialog, type DialogProps } from './dialog.js';
import { Message } from './text.js';

function Pending({ value, error }: Fetched<unknown>) {
  if (value) return null;
  return (
    <p class={error ? 'problem' : 'muted'}>
      <Message text={error ?? 'Loading…'} />
    </p>
  );
}

const identity = (pending: WaveStatus['pending']) =>
  JSON.stringify([pending?.digest, Object.entries(pending?.revisions ?? {}).sort(([a], [b]) => (a < b ? -1 : 1))]);

/** The diff never changes under the reader: a newer change is announced, and shown only when asked for. */
export function ApprovalDialog({ wave, onReload, ...props }: DialogProps & { wave: string; onReload: () => void }) {
  const fetched = useFetched<Review>(pathOf(props.view, 'waves', wave), undefined);
  const { value: review, error } = fetched;
  const pending = props.view.status.waves?.find(({ name }) => name === wave)?.pending;
  const outdated = review && identity(review.change) !== identity(pending);
  const problem = pending ? 'What is held has changed since this was shown.' : 'This wave no longer needs approval.';
  return (
    <Dialog
      {...props}
      title={`Approve wave ${wave}`}
      blocked={props.blocked ?? (outdated ? problem : undefined)}
      choice={review && { label: 'Approve this change', command: { verb: 'approve', wave, change: review.change } }}
    >
      <Pending {...fetched} />
      {(error ?? (outdated && pending)) && <button onClick={onReload}>Show what is held now</button>}
      {review && (
        <>
          <p class="muted">
            Change <code>{review.id}</code>. The approval covers this and nothing newer.
          </p>
          <Changes changes={review.changes} />
        </>
      )}
    </Dialog>
  );
}

interface MemberDialogProps extends DialogProps {
  name: string;
  row?: MemberRow;
  argoCdUrl?: string;
}

export function MemberDialog({ name, row, argoCdUrl, ...props }: MemberDialogProps) {
  const { view } = props;
  const fetched = useFetched<MemberDetail>(pathOf(view, 'members', name), `${row?.state} ${row?.reason}`);
  const promotion = { label: 'Promote it now, out of turn', command: { verb: 'promote', app: name } } as const;
  const promotable = row?.state === 'Held' && fetched.value;
  return (
    <Dialog {...props} title={name} choice={promotable ? { ...promotion, danger: true } : undefined}>
      <Pending {...fetched} />
      <dl>
        {Object.entries(fetched.value?.facts ?? {}).map(([label, text]) => (
          <Fragment key={label}>
            <dt>{label}</dt>
            <dd>
              <Message text={text} />
            </dd>
          </Fragment>
        ))}
      </dl>
      <Changes changes={fetched.value?.changes ?? []} />
      <p class="muted">
        {argoCdUrl ? (
          <a
            href={`${argoCdUrl}/applications/${[view.namespace, name].map(encodeURIComponent).join('/')}`}
            target="_blank"
            rel="noreferrer"
          >
            Open in Argo CD
          </a>
        ) : (
          <Message text="For a link to Argo CD, start the dashboard with `--argocd-url`." />
        )}
      </p>
    </Dialog>
  );
}
