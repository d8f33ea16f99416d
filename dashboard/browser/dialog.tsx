import type { ComponentChildren } from 'preact';
import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Command } from '../../api/commands.js';
import type { RolloutView } from '../protocol.js';
import { messageOf, steer } from './api.js';
import { Message } from './text.js';

export interface DialogProps {
  view: RolloutView;
  /** Why nothing can be steered just now. */
  blocked?: string;
  /** Gets Wavegate's answer, if a command was carried out. */
  onClose: (answer?: string) => void;
}

export interface Choice {
  readonly command: Command;
  readonly label: string;
  readonly danger?: boolean;
}

interface Props extends DialogProps {
  title: string;
  choice?: Choice;
  children: ComponentChildren;
}

/** A modal that may offer one command. The browser keeps the focus in it, and gives it back afterwards. */
export function Dialog({ view, blocked, onClose, title, choice, children }: Props) {
  const element = useRef<HTMLDialogElement>(null);
  const answer = useRef<string>(undefined);
  const titleId = useId();
  const [sending, setSending] = useState(false);
  const [error, setError] = useState<string>();
  useLayoutEffect(() => element.current?.showModal(), []);

  async function send({ command }: Choice) {
    setSending(true);
    setError(undefined);
    try {
      answer.current = (await steer(view, command)).message;
      element.current?.close();
    } catch (failure) {
      setError(messageOf(failure));
    }
    setSending(false);
  }

  // Closing would not take back a command that has been sent, and would hide its answer.
  const onCancel = (event: Event) => sending && event.preventDefault();
  return (
    <dialog ref={element} aria-labelledby={titleId} onCancel={onCancel} onClose={() => onClose(answer.current)}>
      <h2 id={titleId}>{title}</h2>
      <div class="dialog-body" tabIndex={0}>
        {children}
      </div>
      <footer>
        <p role="alert" class="problem">
          <Message text={(choice && blocked) ?? error} />
        </p>
        <button autofocus disabled={sending} onClick={() => element.current?.close()}>
          Close
        </button>
        {choice && (
          <button
            class={choice.danger ? 'danger' : 'primary'}
            disabled={sending || !!blocked}
            onClick={() => void send(choice)}
          >
            {sending ? 'Waiting for Wavegate…' : choice.label}
          </button>
        )}
      </footer>
    </dialog>
  );
}
