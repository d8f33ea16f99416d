import { ApiObject, Duration, JsonPatch, Size } from 'cdk8s';
import * as kplus from 'cdk8s-plus-27';
import { Construct } from 'constructs';
import { LABELS, METRICS_PORT, shardName, TLS_SECRET, WEBHOOK_PORT } from '../../api/install.js';
import { NAME } from '../../api/names.js';
import { metadata } from './metadata.js';
import type { Settings } from './settings.js';

/** The user `node` of the base image. */
const USER = 1000;
const MOUNTS = `/etc/${NAME}`;

/** The Deployment of one shard, with its disruption budget. */
export function addDeployment(
  parent: Construct,
  settings: Settings,
  serviceAccount: kplus.IServiceAccount,
  shard: string | undefined,
): void {
  const name = shardName(shard);
  const scope = new Construct(parent, `deployment.${name}`);
  const labels = { ...LABELS, 'app.kubernetes.io/component': name };
  const deployment = new kplus.Deployment(scope, 'deployment', {
    metadata: metadata('workload', name, settings.namespace),
    // The default selector is a hash of the construct's path, and a selector can never be changed.
    select: false,
    podMetadata: { labels },
    replicas: settings.replicas,
    strategy: kplus.DeploymentStrategy.rollingUpdate({
      maxSurge: kplus.PercentOrAbsolute.absolute(1),
      maxUnavailable: kplus.PercentOrAbsolute.absolute(0),
    }),
    serviceAccount,
    automountServiceAccountToken: true,
    securityContext: { ensureNonRoot: true, user: USER, group: USER },
  });
  deployment.select(kplus.LabelSelector.of({ labels }));

  const probe = (path: string, period: number, failureThreshold: number) =>
    kplus.Probe.fromHttpGet(path, {
      port: METRICS_PORT,
      periodSeconds: Duration.seconds(period),
      timeoutSeconds: Duration.seconds(5),
      failureThreshold,
    });
  const container = deployment.addContainer({
    name: NAME,
    image: settings.image,
    imagePullPolicy: kplus.ImagePullPolicy.IF_NOT_PRESENT,
    args: serveArgs(settings, shard),
    ports: [
      { name: 'webhook', number: WEBHOOK_PORT },
      { name: 'metrics', number: METRICS_PORT },
    ],
    startup: probe('/healthz', 1, 60),
    liveness: probe('/healthz', 10, 6),
    readiness: probe('/readyz', 2, 3),
    // No CPU limit: throttling would delay every gated write.
    resources: {
      cpu: { request: kplus.Cpu.millis(100) },
      memory: { request: Size.mebibytes(256), limit: Size.mebibytes(512) },
    },
    securityContext: {
      ensureNonRoot: true,
      readOnlyRootFilesystem: true,
      allowPrivilegeEscalation: false,
    },
  });

  const mount = (folder: string, secretName: string, optional: boolean) => {
    const secret = kplus.Secret.fromSecretName(scope, `${folder}-secret`, secretName);
    container.mount(`${MOUNTS}/${folder}`, kplus.Volume.fromSecret(scope, folder, secret, { name: folder, optional }), {
      readOnly: true,
    });
  };
  // Admission must not go down for want of a credential that only checks or notifications use.
  mount('notify', `${NAME}-notify`, true);
  if (settings.prometheus?.auth || settings.prometheus?.ca) mount('prometheus', `${NAME}-prometheus`, true);
  if (settings.issuer) mount('tls', TLS_SECRET, false);

  const selector = { matchLabels: labels };
  ApiObject.of(deployment).addJsonPatch(
    // Without the label that holds the construct's path, moving the construct restarts no pod.
    JsonPatch.replace('/spec/template/metadata/labels', labels),
    // cdk8s-plus-27 has no props for the rest.
    JsonPatch.add('/spec/template/spec/containers/0/securityContext/capabilities', { drop: ['ALL'] }),
    JsonPatch.add('/spec/template/spec/securityContext/seccompProfile', { type: 'RuntimeDefault' }),
    JsonPatch.add('/spec/template/spec/topologySpreadConstraints', [
      {
        topologyKey: 'kubernetes.io/hostname',
        maxSkew: 1,
        whenUnsatisfiable: 'ScheduleAnyway',
        labelSelector: selector,
        matchLabelKeys: ['pod-template-hash'],
      },
    ]),
  );
  new kplus.k8s.KubePodDisruptionBudget(scope, 'budget', {
    metadata: metadata('workload', name, settings.namespace),
    spec: { selector, maxUnavailable: kplus.k8s.IntOrString.fromNumber(1), unhealthyPodEvictionPolicy: 'AlwaysAllow' },
  });
}

function serveArgs(settings: Settings, shard: string | undefined): string[] {
  const { prometheus } = settings;
  const flags = {
    namespace: settings.namespace,
    'application-namespaces': settings.namespaces.slice(1).join(','),
    shard,
    'tls-cert-dir': settings.issuer && `${MOUNTS}/tls`,
    'prometheus-url': prometheus?.url,
    'prometheus-token-file': prometheus?.auth === 'token' && `${MOUNTS}/prometheus/token`,
    'prometheus-basic-auth-file': prometheus?.auth === 'basic' && `${MOUNTS}/prometheus/basic-auth`,
    'prometheus-ca-file': prometheus?.ca && `${MOUNTS}/prometheus/ca.crt`,
    'notify-url-file': `${MOUNTS}/notify/url`,
    'log-level': settings.logLevel,
    // The Service goes on routing to a pod for a moment after its SIGTERM.
    'shutdown-delay': '5s',
  };
  const given = Object.entries(flags).flatMap(([flag, value]) => (value ? [`--${flag}=${value}`] : []));
  return ['serve', ...given, ...(settings.serveArgs ?? [])];
}
