import { ApiObject, Chart } from 'cdk8s';
import { k8s, ServiceAccount } from 'cdk8s-plus-27';
import type { Construct } from 'constructs';
import { waveRolloutCrd } from '../../api/crd.js';
import { serviceHost, TLS_SECRET, WEBHOOK_PATH } from '../../api/install.js';
import { NAME } from '../../api/names.js';
import { addDeployment } from './deployment.js';
import { metadata } from './metadata.js';
import { addNetwork, SERVICE_PORT } from './network.js';
import { addRbac } from './rbac.js';
import { resolveSettings, type Settings, type WavegateInstallProps } from './settings.js';
import { webhookRules } from './webhook-rules.js';

export type { WavegateInstallProps } from './settings.js';

/** Everything that Wavegate needs in a cluster that runs Argo CD. It holds no key, and renders the same every time. */
export class WavegateInstall extends Chart {
  constructor(scope: Construct, id: string, props: WavegateInstallProps = {}) {
    // A chart's namespace would also land on the cluster-wide objects.
    super(scope, id);
    const settings = resolveSettings(props);

    const crd = waveRolloutCrd();
    new ApiObject(this, 'crd', { ...crd, metadata: metadata('setup', crd.metadata.name) });
    const serviceAccount = new ServiceAccount(this, 'service-account', {
      metadata: metadata('setup', NAME, settings.namespace),
    });
    addRbac(this, settings);
    addCertificate(this, settings);
    if (settings.url === undefined) {
      addNetwork(this, settings);
      for (const shard of settings.shards) addDeployment(this, settings, serviceAccount, shard);
    }
    addWebhookConfiguration(this, settings);
  }
}

function addCertificate(scope: Construct, { namespace, issuer }: Settings): void {
  if (issuer) {
    new ApiObject(scope, 'certificate', {
      apiVersion: 'cert-manager.io/v1',
      kind: 'Certificate',
      metadata: metadata('setup', NAME, namespace),
      spec: { secretName: TLS_SECRET, dnsNames: [serviceHost(namespace)], issuerRef: issuer },
    });
  } else {
    // With no `data` field, an apply leaves alone what Wavegate stores here. A Secret's type cannot change, so while
    // this one exists its name cannot be used to ask for a service account's token.
    new k8s.KubeSecret(scope, 'secret', { metadata: metadata('setup', TLS_SECRET, namespace), type: 'Opaque' });
  }
}

function addWebhookConfiguration(scope: Construct, { namespace, namespaces, url, issuer }: Settings): void {
  const service = { name: NAME, namespace, path: WEBHOOK_PATH, port: SERVICE_PORT };
  const configuration = new ApiObject(scope, 'webhook', {
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: 'MutatingWebhookConfiguration',
    metadata: metadata('workload', NAME),
    webhooks: webhookRules().map((webhook) => ({
      admissionReviewVersions: ['v1'],
      // Admission records Events, except in a dry run.
      sideEffects: 'NoneOnDryRun',
      timeoutSeconds: 10,
      // With no caBundle here, an apply keeps the one that is filled in at run time.
      clientConfig: url === undefined ? { service } : { url: url + WEBHOOK_PATH },
      namespaceSelector: {
        matchExpressions: [{ key: 'kubernetes.io/metadata.name', operator: 'In', values: namespaces }],
      },
      ...webhook,
      // Rules are replaced whole, so leaving this to its default would make every apply a change.
      rules: webhook.rules.map((rule) => ({ scope: 'Namespaced', ...rule })),
    })),
  });
  if (issuer) configuration.metadata.addAnnotation('cert-manager.io/inject-ca-from', `${namespace}/${NAME}`);
}
