{
  regions: ['eu', 'us'],
  rollout: { defaults: { maxUpdate: '50%' } },
}
