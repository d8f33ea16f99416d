import { KubeError } from './kube-error.js';

/**
 * What may be logged of an error. Messages are left out where they can quote an object: the API server's validation and
 * webhook errors do, and so do JSON.parse and many a TypeError.
 */
export function loggable(error: unknown): Record<string, unknown> {
  if (error instanceof KubeError) {
    const { status, reason, call, message } = error;
    const quotesNoInput =
      status === 0 || status === 401 || call.startsWith('GET ') || /^\S+( "[^"]*")? is forbidden: User "/.test(message);
    return { type: error.name, status, reason, call, ...(quotesNoInput && { message }) };
  }
  if (!(error instanceof Error)) return { type: typeof error };
  const { code, syscall, message, stack = '' } = error as NodeJS.ErrnoException;
  const frames = stack.slice(stack.indexOf(message) + message.length).split('\n');
  const at = frames.filter((line) => line.startsWith('    at ')).map((line) => line.slice('    at '.length));
  return { type: error.name, code, ...(syscall !== undefined && { message }), at };
}
