import { k8s } from 'cdk8s-plus-27';
import type { Construct } from 'constructs';
import { OPERATOR_ROLE, shardName, TLS_SECRET, VIEWER_ROLE } from '../../api/install.js';
import { ARGO_GROUP, ARGO_SETTINGS, GROUP, NAME } from '../../api/names.js';
import { metadata } from './metadata.js';
import type { Settings } from './settings.js';

const RBAC = 'rbac.authorization.k8s.io';
const READ = ['get', 'list', 'watch'];

function rule(group: string, resources: string[], verbs: string[], resourceNames?: string[]): k8s.PolicyRule {
  return { apiGroups: [group], resources, verbs, resourceNames };
}

const MEMBER_RULES = [
  rule(ARGO_GROUP, ['applications'], [...READ, 'patch']),
  rule(ARGO_GROUP, ['applicationsets'], READ),
  rule(GROUP, ['waverollouts'], [...READ, 'patch']),
  rule(GROUP, ['waverollouts/status'], ['patch', 'update']),
  rule('', ['events'], ['create', 'patch']),
];

const VIEWER_RULES = [
  rule(GROUP, ['waverollouts'], READ),
  rule(ARGO_GROUP, ['applications'], READ),
  rule('', ['events'], READ),
];

/** Every steering command is a patch of a WaveRollout. */
const OPERATOR_RULES = [...VIEWER_RULES, rule(GROUP, ['waverollouts'], ['patch'])];

/**
 * `create` with a name allows no POST, only a server-side apply of that one object. So Wavegate can put back its own
 * Secret or Lease, and can make no other.
 */
const OWN = [...READ, 'create', 'patch', 'update'];

function homeRules({ shards, issuer }: Settings): k8s.PolicyRule[] {
  return [
    rule(ARGO_GROUP, ['appprojects'], READ),
    rule('', ['configmaps'], ['get'], [ARGO_SETTINGS]),
    rule('coordination.k8s.io', ['leases'], OWN, shards.map(shardName)),
    ...(issuer ? [] : [rule('', ['secrets'], OWN, [TLS_SECRET])]),
  ];
}

/** What Wavegate may do, and Roles to bind people to. */
export function addRbac(scope: Construct, settings: Settings): void {
  const subjects = [{ kind: 'ServiceAccount', name: NAME, namespace: settings.namespace }];
  const binding = (kind: string, namespace?: string) => ({
    metadata: metadata('setup', NAME, namespace),
    roleRef: { apiGroup: RBAC, kind, name: NAME },
    subjects,
  });

  new k8s.KubeClusterRole(scope, 'cluster-role', {
    metadata: metadata('setup', NAME),
    rules: [
      rule(
        'admissionregistration.k8s.io',
        ['mutatingwebhookconfigurations'],
        settings.issuer ? READ : [...READ, 'patch'],
        [NAME],
      ),
    ],
  });
  new k8s.KubeClusterRoleBinding(scope, 'cluster-role-binding', binding('ClusterRole'));

  for (const namespace of settings.namespaces) {
    const role = (name: string, rules: k8s.PolicyRule[]) =>
      new k8s.KubeRole(scope, `role.${namespace}.${name}`, { metadata: metadata('setup', name, namespace), rules });
    role(NAME, namespace === settings.namespace ? [...MEMBER_RULES, ...homeRules(settings)] : MEMBER_RULES);
    new k8s.KubeRoleBinding(scope, `role-binding.${namespace}`, binding('Role', namespace));
    role(VIEWER_ROLE, VIEWER_RULES);
    role(OPERATOR_ROLE, OPERATOR_RULES);
  }
}
