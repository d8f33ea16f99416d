// jsonnet main.jsonnet -A repoURL=https://git.example.com/platform.git -A pathPrefix=examples/jsonnet | kubectl apply -f -
local wavegate = import 'wavegate.libsonnet';

function(repoURL, root=true, revision='HEAD', pathPrefix='.', dynamicConfig={})
  local config = wavegate.config([import 'config/defaults.libsonnet', import 'config/site.libsonnet', dynamicConfig]);
  local source = { repoURL: repoURL, targetRevision: revision, path: pathPrefix + '/workloads/web' };

  wavegate.bootstrap(config.name + '-root', root, repoURL, revision, pathPrefix, dynamicConfig, [
    wavegate.waveRollout(config.name, config.rollout),

    wavegate.application(config.name + '-canary', {
      source: source,
      destination: { namespace: config.name + '-canary' },
      info: [{ name: 'Owner', value: config.owner }],
    }) + wavegate.inWave(config.name, 'canary'),

    wavegate.applicationSet(config.name, {
      generators: [{ list: { elements: [{ region: region } for region in config.regions] } }],
      template: {
        metadata: { name: config.name + '-{{ .region }}' },
        spec: { source: source, destination: { namespace: config.name + '-{{ .region }}' } },
      },
    }) + wavegate.inWave(config.name, 'prod'),
  ] + [
    // An Application from before Wavegate joins the last wave, and follows this repository.
    application { spec+: { source+: source } } + wavegate.inWave(config.name, 'prod')
    for application in wavegate.fromYaml(importstr 'legacy.yaml')
  ])
