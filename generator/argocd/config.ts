import { GROUP } from '../../api/names.js';
import { toYaml } from '../yaml.js';
import { ACTIONS } from './actions.js';
import { HEALTH_LUA } from './health.js';

/** The entries of `argocd-cm` that give WaveRollouts a health check, and approve, pause and resume actions. */
export function argoCdConfig(): Record<string, string> {
  return {
    [`resource.customizations.health.${GROUP}_WaveRollout`]: HEALTH_LUA,
    [`resource.customizations.actions.${GROUP}_WaveRollout`]: toYaml(ACTIONS),
  };
}
