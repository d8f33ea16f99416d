import { createReadStream } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { writeFiles } from './git-repo.js';

const POLICY = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['RequestReceived'],
  rules: [
    {
      level: 'Metadata',
      verbs: ['create', 'update', 'patch', 'delete'],
      resources: [
        { group: 'argoproj.io', resources: ['applications'] },
        { group: 'wavegate.dev', resources: ['waverollouts', 'waverollouts/status'] },
      ],
    },
  ],
};

/** A request to write an Application or a WaveRollout, whether or not it changed anything. Dry runs are left out. */
export interface Write {
  user: string;
  verb: string;
  resource: string;
  namespace: string;
  name: string;
  code: number;
  at: number;
}

export interface WriteFilter {
  /** Part of the object's name. */
  name?: string;
  resource?: 'applications' | 'waverollouts';
  /** Milliseconds since the epoch. */
  since?: number;
}

interface AuditEvent {
  verb: string;
  requestURI: string;
  user: { username: string };
  objectRef: { resource: string; namespace: string; name?: string };
  responseStatus: { code: number };
  requestReceivedTimestamp: string;
}

const auditLog = (dir: string) => join(dir, 'audit.log');

/** Writes the audit policy, and returns the API server flags that use it. */
export async function prepareAudit(dir: string): Promise<string[]> {
  await writeFiles(dir, { 'audit-policy.yaml': POLICY, 'audit.log': '' });
  return [
    `--audit-policy-file=${join(dir, 'audit-policy.yaml')}`,
    `--audit-log-path=${auditLog(dir)}`,
    // Megabytes. Rotation would hide writes from the count.
    '--audit-log-maxsize=100000',
  ];
}

export async function readWrites(dir: string, filter: WriteFilter = {}): Promise<Write[]> {
  const writes: Write[] = [];
  for await (const line of createInterface(createReadStream(auditLog(dir)))) {
    // The last line may be half written.
    if (!line.includes(filter.name ?? '') || !line.endsWith('}}')) continue;
    const event = JSON.parse(line) as AuditEvent;
    const { resource, namespace, name = '' } = event.objectRef;
    const at = Date.parse(event.requestReceivedTimestamp);
    if (event.requestURI.includes('dryRun=') || at < (filter.since ?? 0)) continue;
    if (!name.includes(filter.name ?? '') || resource !== (filter.resource ?? resource)) continue;
    const { verb, user, responseStatus } = event;
    writes.push({ user: user.username, verb, resource, namespace, name, code: responseStatus.code, at });
  }
  return writes;
}

/** Counts by user, with service accounts under their short names, such as `wavegate`. */
export function countByUser(writes: Write[]): Record<string, number> {
  const counts: Record<string, number> = {};
  for (const { user } of writes) {
    const name = user.replace(/^system:serviceaccount:[^:]+:/, '');
    counts[name] = (counts[name] ?? 0) + 1;
  }
  return counts;
}
