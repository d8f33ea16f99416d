import { COMMAND_PREFIX } from '../../api/names.js';

// Argo CD runs these scripts without Lua's string library, so they can join strings but not search or hash them.

/**
 * An action runs on the object as it is at the click, under a fixed name, and its parameters have no defaults. The one
 * thing that travels from the menu to the action is a parameter's name, so that names the version that the menu was
 * drawn from. The revisions themselves cannot go in it: Argo CD's form takes a dot in a name for a path.
 */
const PENDING = `local wave
for _, each in ipairs((obj.status or {}).waves or {}) do
  if wave == nil and each.pending ~= nil then
    wave = each
  end
end
local question = "Type yes to approve what is held at version " .. obj.metadata.resourceVersion
`;

const DISCOVERY = `${PENDING}
local paused = (obj.status or {}).paused ~= nil
local actions = {
  approve = { disabled = wave == nil, iconClass = "fa fa-fw fa-check" },
  pause = { disabled = paused, iconClass = "fa fa-fw fa-pause" },
  resume = { disabled = not paused, iconClass = "fa fa-fw fa-play" },
}
if wave ~= nil then
  local revisions = {}
  for _, revision in pairs(wave.pending.revisions or {}) do
    table.insert(revisions, revision)
  end
  table.sort(revisions)
  local shown = "specs " .. wave.pending.digest
  if #revisions > 0 then
    shown = shown .. " at " .. table.concat(revisions, ", ", 1, #revisions > 2 and 2 or #revisions)
  end
  if #revisions > 2 then
    shown = shown .. " and " .. (#revisions - 2) .. " more"
  end
  actions.approve.displayName = "approve wave " .. wave.name .. ": " .. shown
  actions.approve.params = { { name = question } }
end
return actions
`;

const DIGITS = Array.from({ length: 36 }, (_, digit) => `"${digit.toString(36)}"`).join(',');

/**
 * Commands are carried out in the order of their ids, which begin with the milliseconds in base 36. Lua has only
 * seconds, so the version keeps two commands of one second apart.
 */
const send = (command: string) => `local os = require("os")
local digits = {${DIGITS}}
local id, time = "-argocd-" .. obj.metadata.resourceVersion, os.time() * 1000 + 999
while time > 0 do
  id = digits[time % 36 + 1] .. id
  time = (time - time % 36) / 36
end
obj.metadata.annotations = obj.metadata.annotations or {}
obj.metadata.annotations["${COMMAND_PREFIX}" .. id] = ${command}
return obj
`;

const APPROVE = `${PENDING}
if next(actionParams or {}) == nil then
  error("nothing says which change to approve: use the web UI of Argo CD 3.1 or later, or wavegate approve")
end
if wave == nil then
  error("no wave is waiting for approval")
end
if actionParams[question] == nil then
  error("the rollout has changed since the menu was opened: look at it again")
end
if actionParams[question] ~= "yes" then
  error("not approved: type yes to approve")
end

local pins = {}
for track, revision in pairs(wave.pending.revisions or {}) do
  table.insert(pins, '"' .. track .. '":"' .. revision .. '"')
end
local change = '{"digest":"' .. wave.pending.digest .. '","revisions":{' .. table.concat(pins, ",") .. "}}"
${send(`'{"verb":"approve","wave":"' .. wave.name .. '","change":' .. change .. "}"`)}`;

/** The value of `resource.customizations.actions`, before it is written as YAML. */
export const ACTIONS = {
  'discovery.lua': DISCOVERY,
  definitions: [
    { name: 'approve', 'action.lua': APPROVE },
    ...['pause', 'resume'].map((verb) => ({ name: verb, 'action.lua': send(`'${JSON.stringify({ verb })}'`) })),
  ],
};
