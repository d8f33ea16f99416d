/** One step of a JSON patch. */
export type PatchOperation =
  | { readonly op: 'add'; readonly path: string; readonly value: unknown }
  | { readonly op: 'remove'; readonly path: string };

/** The parts of an admission.k8s.io/v1 request that Wavegate reads. */
export interface AdmissionRequest {
  readonly uid: string;
  readonly kind: { readonly group: string; readonly kind: string };
  /** Absent when a whole collection is deleted. */
  readonly name?: string;
  readonly namespace?: string;
  readonly operation: 'CREATE' | 'UPDATE' | 'DELETE' | 'CONNECT';
  readonly userInfo: { readonly username?: string };
  readonly object?: unknown;
  readonly oldObject?: unknown;
  readonly options?: { readonly fieldManager?: string } | null;
  readonly dryRun?: boolean;
}

/** Something that happened to an object during admission, to be recorded as an Event. */
export interface Notice {
  readonly object: { readonly kind: string; readonly namespace: string; readonly name: string; readonly uid?: string };
  readonly type: 'Normal' | 'Warning';
  readonly reason: string;
  readonly message: string;
}

export interface AdmissionResponse {
  readonly allowed: boolean;
  /** What happened, in one word, for logs and metrics. */
  readonly outcome: 'passed' | 'held' | 'released' | 'withdrawn' | 'refused';
  /** Why the write is refused: the cause and the cure. */
  readonly message?: string;
  readonly patch?: readonly PatchOperation[];
  readonly warnings?: readonly string[];
  readonly notices?: readonly Notice[];
}
