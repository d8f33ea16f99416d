/** The API server refused a call, or could not be reached. */
export class KubeError extends Error {
  override readonly name = 'KubeError';

  /**
   * @param status The HTTP status, or 0 if no answer came.
   * @param message The server's message. It may quote the object sent, so it is for users and never for logs.
   * @param reason One word, such as `Conflict` or `ECONNREFUSED`.
   * @param call The method and path.
   */
  constructor(
    readonly status: number,
    message: string,
    readonly reason = '',
    readonly call = '',
  ) {
    super(message);
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is KubeError {
  return error instanceof KubeError && statuses.includes(error.status);
}
