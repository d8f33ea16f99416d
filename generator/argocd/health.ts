import { GROUP } from '../../api/names.js';

/** On a WaveRollout: with "true", its health in Argo CD follows its phase. */
export const REPORT_HEALTH_ANNOTATION = `${GROUP}/report-health`;

/**
 * A sync goes no further than a resource that is not Healthy, and only a later part of that same sync can bring a
 * rollout its members, a fix or a revert. Lua cannot see whether a sync is waiting, so unless the rollout says that
 * none does, the phase goes in the message alone. Argo CD does not refresh for a new message, so that one may be old.
 */
export const HEALTH_LUA = `local status = obj.status or {}
local health = "Progressing"
local message = "Wavegate has not looked at this version yet"

if status.phase ~= nil and status.observedGeneration == obj.metadata.generation then
  local byPhase = {
    Complete = "Healthy",
    Paused = "Suspended",
    Halted = "Degraded",
    RollingBack = "Degraded",
    RolledBack = "Degraded",
  }
  health = byPhase[status.phase] or (status.reason == "NeedsApproval" and "Suspended") or health
  message = status.phase .. ": " .. (status.message or "") .. " (at the last refresh)"
end

if (obj.metadata.annotations or {})["${REPORT_HEALTH_ANNOTATION}"] ~= "true" then
  health = "Healthy"
end
return { status = health, message = message }
`;
