export type Path = readonly (string | number)[];

/** An error leaves its ApplicationSet as it was. A warning says where the result may surprise. */
export type Severity = 'error' | 'warning';

/** Something to tell the user about one field of an ApplicationSet. */
export interface Finding {
  readonly severity: Severity;
  readonly path: Path;
  readonly message: string;
}

export const error = (path: Path, message: string): Finding => ({ severity: 'error', path, message });
export const warning = (path: Path, message: string): Finding => ({ severity: 'warning', path, message });
