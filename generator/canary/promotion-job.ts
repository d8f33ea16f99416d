import type { CanaryWorkload } from './props.js';
import { manifest, REVISION_ANNOTATION, type Manifest } from './workload.js';

const KUBECTL_IMAGE = 'registry.k8s.io/kubectl:v1.34.3';
const RBAC = 'rbac.authorization.k8s.io';

/**
 * A Job that runs until Flagger has copied this revision to the primary Deployment.
 *
 * Until its next tick, Flagger shows a changed workload as Succeeded, so the Application would be Healthy before its
 * canary had begun. A running Job keeps it Progressing. This is no sync hook, because hooks do not count towards
 * health: one that timed out or was terminated would leave the Application Synced and Healthy.
 */
export function promotionJob(
  { name: workload, kubectlImage = KUBECTL_IMAGE }: CanaryWorkload,
  revision: string,
): Manifest[] {
  const name = `${workload}-promoted`;
  const primary = `${workload}-primary`;
  const wait = (container: string, condition: string) => ({
    name: container,
    image: kubectlImage,
    args: ['wait', `deployment/${primary}`, `--for=${condition}`, '--timeout=168h'],
    // The revision comes from a ConfigMap because a Job's template is immutable, which fails a server-side diff.
    envFrom: [{ configMapRef: { name } }],
    resources: { requests: { cpu: '10m', memory: '32Mi' }, limits: { memory: '128Mi' } },
    securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ['ALL'] } },
  });
  const annotation = `{.spec.template.metadata.annotations.${REVISION_ANNOTATION.replaceAll('.', '\\.')}}`;
  const template = {
    // A sidecar would keep the Job running for ever.
    metadata: { labels: { 'sidecar.istio.io/inject': 'false' } },
    spec: {
      serviceAccountName: name,
      restartPolicy: 'OnFailure',
      securityContext: { runAsNonRoot: true, runAsUser: 65532, seccompProfile: { type: 'RuntimeDefault' } },
      initContainers: [wait('created', 'create')],
      containers: [wait('promoted', `jsonpath=${annotation}=$(REVISION)`)],
    },
  };
  const annotations = { [REVISION_ANNOTATION]: revision, 'argocd.argoproj.io/sync-options': 'Force=true,Replace=true' };
  return [
    manifest('v1', 'ConfigMap', name, { data: { REVISION: revision } }),
    manifest('v1', 'ServiceAccount', name),
    manifest(`${RBAC}/v1`, 'Role', name, {
      rules: [
        { apiGroups: ['apps'], resources: ['deployments'], resourceNames: [primary], verbs: ['get', 'list', 'watch'] },
      ],
    }),
    manifest(`${RBAC}/v1`, 'RoleBinding', name, {
      roleRef: { apiGroup: RBAC, kind: 'Role', name },
      subjects: [{ kind: 'ServiceAccount', name }],
    }),
    // A broken connection to the API server says nothing about the canary, so it must not fail the wave.
    manifest('batch/v1', 'Job', name, { metadata: { name, annotations }, spec: { backoffLimit: 1000, template } }),
  ];
}
