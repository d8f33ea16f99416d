// Argo CD Applications in waves, for a repository that Argo CD evaluates by itself. It imports nothing: copy it in.
// The defaults are those of Wavegate's cdk8s constructs.

local argo = 'argoproj.io/v1alpha1';
local get(object, field, default) = if field in object then object[field] else default;
local without(object, fields) = { [field]: object[field] for field in std.objectFields(object) if !std.member(fields, field) };

// In hand-written YAML, `labels:` with nothing under it is null.
local mapAt(object, field) = if get(object, field, null) == null then {} else object[field];
local labelled(metadata, labels) = metadata { labels: mapAt(metadata, 'labels') + labels };
local inSyncWave(wave, object) = object { metadata+: { annotations: { 'argocd.argoproj.io/sync-wave': wave } } };

local hasNull(value) =
  if std.isObject(value) then hasNull(std.objectValues(value))
  else if std.isArray(value) then std.filter(hasNull, value) != []
  else value == null;

// A null removes a chart's default, but a client-side apply drops it from `valuesObject`. As text it survives.
local keepingNulls(source, templated) =
  local values = mapAt(mapAt(source, 'helm'), 'valuesObject');
  local text = std.manifestJsonEx(values, '  ');
  if !('helm' in source && hasNull(values)) then source
  else
    assert !templated || std.findSubstr('{{', text) == [] :
           'helm.valuesObject cannot hold both a null and a parameter: move the parameter to helm.parameters';
    source { helm: without(source.helm, ['valuesObject']) { values: text } };

local applicationSpec(spec, templated=false) =
  local destination = get(spec, 'destination', {});
  local policy = get(spec, 'syncPolicy', {});
  local options = get(policy, 'syncOptions', []);
  local createNamespace =
    'namespace' in destination && [option for option in options if std.startsWith(option, 'CreateNamespace=')] == [];
  { project: 'default' } + spec + {
    [if 'source' in spec then 'source']: keepingNulls(spec.source, templated),
    [if 'sources' in spec then 'sources']: [keepingNulls(source, templated) for source in spec.sources],
    destination: (if 'name' in destination then {} else { server: 'https://kubernetes.default.svc' }) + destination,
    syncPolicy:
      (if get(policy, 'automated', null) == false then without(policy, ['automated'])
       else { automated: { prune: true, selfHeal: true } } + policy)
      + (if createNamespace then { syncOptions: options + ['CreateNamespace=true'] } else {}),
  };

{
  local wavegate = self,

  // Where Argo CD's objects go. To change it: `(import 'wavegate.libsonnet') + { namespace:: 'gitops' }`.
  namespace:: 'argocd',

  local resource(apiVersion, kind, name, spec) =
    { apiVersion: apiVersion, kind: kind, metadata: { name: name, namespace: wavegate.namespace }, spec: spec },

  // An Application with auto-sync, prune and self-heal, in the default project and Argo CD's own cluster.
  application(name, spec)::
    resource(argo, 'Application', name, applicationSpec(spec))
    + { metadata+: { finalizers: ['resources-finalizer.argocd.argoproj.io'] } },

  // An ApplicationSet in Go-template syntax, whose `template.spec` has the defaults of an Application.
  applicationSet(name, spec)::
    local syntax = if get(spec, 'goTemplate', true) then { goTemplate: true, goTemplateOptions: ['missingkey=error'] } else {};
    resource(argo, 'ApplicationSet', name, syntax + spec { template+: { spec: applicationSpec(super.spec, templated=true) } }),

  appProject(name, spec):: inSyncWave('-2', resource(argo, 'AppProject', name, spec)),

  waveRollout(name, spec={}):: inSyncWave('-1', resource('wavegate.dev/v1alpha1', 'WaveRollout', name, spec)),

  // A mixin that makes an Application, or those of an ApplicationSet, members. With no wave, a selector picks one.
  inWave(rollout, wave=null)::
    local labels = { 'wavegate.dev/rollout': rollout, [if wave != null then 'wavegate.dev/wave']: std.toString(wave) };
    {
      local isSet = self.kind == 'ApplicationSet',
      assert isSet || self.kind == 'Application' : '%s is a %s, which cannot be in a wave' % [self.metadata.name, self.kind],
      assert !isSet || get(mapAt(self.spec, 'strategy'), 'type', '') != 'RollingSync' :
             '%s uses RollingSync, which would order it too: run wavegate migrate on it' % self.metadata.name,
      metadata: if isSet then super.metadata else labelled(super.metadata, labels),
      spec+: if isSet then { template+: { metadata: labelled(super.metadata, labels) } } else {},
    },

  // The objects in hand-written YAML: `wavegate.fromYaml(importstr 'legacy.yaml')`.
  fromYaml(text)::
    local objects(value) =
      if std.isArray(value) then std.flatMap(objects, value)
      else if value == null then []
      else if std.endsWith(value.kind, 'List') && 'items' in value then objects(value.items)
      else [value];
    assert std.parseYaml('a: "1"').a == '1' : 'this Jsonnet reads quoted numbers in YAML as numbers: use a newer one';
    objects(std.parseYaml(text)),

  // Merges layers of configuration, later over earlier. Objects merge, anything else replaces, and null removes.
  config(layers)::
    assert std.filter(function(layer) !std.isObject(layer), layers) == [] :
           'each layer of config must be an object: pass dynamicConfig as code, with --tla-code';
    std.foldl(std.mergePatch, layers, {}),

  // With `root`, the Application that evaluates this same file for its children. Otherwise those children.
  bootstrap(name, root, repoURL, revision, pathPrefix, dynamicConfig, children, file='main.jsonnet')::
    // Argo CD expands $NAME in an argument.
    local argument(name, value) = { name: name, value: std.strReplace(value, '$', '$$') };
    local code(name, value) = argument(name, std.manifestJsonEx(value, '', '', ':')) { code: true };
    assert std.isBoolean(root) : 'root must be true or false: pass it as code, with --tla-code';
    assert std.isObject(dynamicConfig) : 'dynamicConfig must be an object: pass it as code, with --tla-code';
    if !root then children
    else resource(argo, 'Application', name, applicationSpec({
      source: {
        repoURL: repoURL,
        targetRevision: revision,
        path: if pathPrefix == '' then '.' else pathPrefix,
        directory: {
          // Any YAML beside it is for it to import, and not to be applied as it stands.
          include: file,
          jsonnet: {
            tlas: [
              code('root', false),
              argument('repoURL', repoURL),
              argument('revision', revision),
              argument('pathPrefix', pathPrefix),
              code('dynamicConfig', dynamicConfig),
            ],
          },
        },
      },
      // Auto-sync gives up after five tries, fewer than a bootstrap may need.
      syncPolicy: { retry: { limit: -1, refresh: true, backoff: { duration: '5s', factor: 2, maxDuration: '1m' } } },
    })) + { spec+: { destination+: { namespace: wavegate.namespace } } },
}
