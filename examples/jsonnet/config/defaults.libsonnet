{
  name: 'web',
  owner: 'platform',
  regions: ['eu'],
  rollout: { defaults: { deadline: '10m' }, waves: [{ name: 'canary' }, { name: 'prod' }] },
}
