// Only types come from the bindings, so that importing the package never loads their 80,000 lines.
import type * as application from '../imports/application-argoproj.io.js';
import type * as applicationSet from '../imports/applicationset-argoproj.io.js';
import type * as appProject from '../imports/appproject-argoproj.io.js';

/** The two fields that `cdk8s import` renames. */
type OwnName<K> = K extends 'repoUrl' ? 'repoURL' : K extends 'keyId' ? 'keyID' : K;

/** A generated type as Argo CD's own YAML spells it: no renamed fields, enum objects or int-or-string wrappers. */
type AsYaml<T> = unknown extends T
  ? unknown
  : T extends string
    ? `${T}`
    : T extends readonly (infer Item)[]
      ? readonly AsYaml<Item>[]
      : T extends object
        ? IsIntOrString<T> extends true
          ? number | string
          : { readonly [K in keyof T as OwnName<K>]: AsYaml<T[K]> }
        : T;

type IsIntOrString<T> = keyof T extends 'value' ? (T extends { value: number | string } ? true : false) : false;

export type ApplicationSpec = AsYaml<application.ApplicationSpec>;
export type ApplicationSource = AsYaml<application.ApplicationSpecSource>;
export type SyncPolicy = AsYaml<application.ApplicationSpecSyncPolicy>;
export type IgnoreDifference = AsYaml<application.ApplicationSpecIgnoreDifferences>;
export type ApplicationSetSpec = AsYaml<applicationSet.ApplicationSetSpec>;
export type ApplicationSetGenerator = AsYaml<applicationSet.ApplicationSetSpecGenerators>;
export type NestedGenerator = AsYaml<applicationSet.ApplicationSetSpecGeneratorsMatrixGenerators>;
export type AppProjectSpec = AsYaml<appProject.AppProjectSpec>;
