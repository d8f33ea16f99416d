// Argo CD passes specs through Go structs, so empty and absent fields come and go without meaning anything. The
// webhook and its match conditions both ignore that, and these are the exceptions that they share.

/** Fields whose presence means something even when they are empty, false or zero. */
export const PRESENCE_FIELDS: readonly string[] = [
  'automated',
  'enabled',
  'retry',
  'factor',
  'managedNamespaceMetadata',
  'revisionHistoryLimit',
  'plugin',
  'string',
  'map',
  'array',
];

/** Fields that hold the user's own data, in which an empty value is a value. */
export const VERBATIM_FIELDS: readonly string[] = [
  'valuesObject',
  'commonLabels',
  'commonAnnotations',
  'labels',
  'annotations',
  'options',
  'map',
];

/** In an item of `sources`, unlike in `source`, Argo CD keeps these when empty, and they choose how it is rendered. */
export const RENDERER_FIELDS: readonly string[] = ['helm', 'kustomize', 'directory'];
