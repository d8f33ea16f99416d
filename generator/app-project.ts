import type { Construct } from 'constructs';
import { ARGO_API_VERSION } from '../api/names.js';
import type { AppProjectSpec } from './argo-types.js';
import { fieldMistakes } from './field-check.js';
import { Resource, type ResourceProps } from './resource.js';
import { SYNC_WAVES } from './sync-waves.js';

const TYPE = { apiVersion: ARGO_API_VERSION, kind: 'AppProject', syncWave: SYNC_WAVES.project, idPrefix: 'project:' };

/** The fields of an AppProject's spec. As in Argo CD, a project allows only what it lists. */
export interface AppProjectProps extends ResourceProps, AppProjectSpec {}

/** An Argo CD project. Its parent applies it before any Application, and prunes it after them. */
export class AppProject extends Resource {
  readonly #spec: AppProjectSpec;

  constructor(scope: Construct, id: string, { metadata, ...spec }: AppProjectProps) {
    super(scope, id, TYPE, metadata);
    this.#spec = spec;
  }

  protected renderSpec(mistakes: string[]) {
    const spec = this.resolved(this.#spec);
    mistakes.push(...fieldMistakes('AppProject', spec));
    return spec;
  }
}
