import { TLS_SECRET } from '../../api/install.js';
import { NAME } from '../../api/names.js';
import { hasStatus } from '../kube/client.js';
import { getOrCreate, watchOne } from '../kube/own-object.js';
import { MUTATING_WEBHOOKS, SECRETS, type KubeObject } from '../kube/resources.js';
import {
  bundlesOf,
  CertificateSource,
  RESYNC_MS,
  type CertificateSourceOptions,
  type WebhookConfiguration,
} from './certificate-source.js';
import { trusts } from './certificates.js';
import { propagationMs, renew, type Lifetimes, type Stored } from './renewal.js';

export interface IssuedCertificateOptions extends CertificateSourceOptions {
  readonly namespace: string;
  readonly hosts: readonly string[];
  readonly lifetimes: Lifetimes;
}

interface Secret extends KubeObject {
  data?: Record<string, string>;
}

const encode = (text: string) => Buffer.from(text).toString('base64');
const decode = (text: string) => Buffer.from(text, 'base64').toString();
const mapValues = (data: object, change: (value: string) => string): Record<string, string> =>
  Object.fromEntries(Object.entries(data).map(([key, value]) => [key, change(value as string)]));

/**
 * Issues and renews the certificate in a Secret, and publishes its CA as the caBundle. Every replica does so, with no
 * leader: each write is guarded by resourceVersion, and whoever loses takes what the winner wrote.
 */
export class IssuedCertificate extends CertificateSource<IssuedCertificateOptions> {
  readonly #ref = { namespace: this.options.namespace, name: TLS_SECRET };
  readonly #watch = watchOne(this.options, SECRETS, this.#ref, () => this.loop.wake());
  readonly #stop = new AbortController();
  /** The caBundle last known to be in place, and since when. */
  #published = { bundle: '', since: 0 };
  /** The caBundle at the time the served certificate was taken up. */
  #bundleAtTakeUp = '';

  override start(): void {
    super.start();
    this.#watch.start();
  }

  override async stop(): Promise<void> {
    this.#stop.abort();
    await Promise.all([super.stop(), this.#watch.stop()]);
  }

  protected override async reconcile(): Promise<number> {
    const { client, now } = this.options;
    try {
      // Read before the Secret, so that its resourceVersion stops a slow replica from publishing an older bundle.
      const configuration = await client.find<WebhookConfiguration>(MUTATING_WEBHOOKS, { name: NAME }, this.#call);
      const { stored, dueAt } = await this.#renewSecret(configuration);
      if (configuration) await this.#publish(configuration, stored['ca.crt']);
      return Math.min(this.#takeUp(stored), dueAt - now(), RESYNC_MS);
    } catch (error) {
      if (hasStatus(error, 409)) return 0;
      throw error;
    }
  }

  get #call() {
    return { signal: this.#stop.signal, timeoutMs: 10_000 };
  }

  async #renewSecret(configuration: WebhookConfiguration | undefined) {
    const { client, log, hosts, lifetimes, now } = this.options;
    const secret = await getOrCreate<Secret>(client, SECRETS, this.#ref, this.#call);
    const inUse = [...bundlesOf(configuration), this.#published.bundle].join('\n');
    const renewal = await renew({ stored: mapValues(secret.data ?? {}, decode), inUse, hosts, lifetimes, now: now() });
    const data = mapValues(renewal.stored, encode);
    const changed = Object.keys(data).filter((key) => data[key] !== secret.data?.[key]);
    if (changed.length > 0) {
      await client.replace(SECRETS, { ...secret, data: { ...secret.data, ...data } }, this.#call);
      log.info({ keys: changed }, `updated Secret ${TLS_SECRET}`);
    }
    return renewal;
  }

  async #publish(configuration: WebhookConfiguration, bundle: string): Promise<void> {
    const { client, log, now } = this.options;
    const edits = bundlesOf(configuration).flatMap((current, index) =>
      current === bundle
        ? []
        : [{ op: 'add', path: `/webhooks/${index}/clientConfig/caBundle`, value: encode(bundle) }],
    );
    if (edits.length > 0) {
      const guard = { op: 'replace', path: '/metadata/resourceVersion', value: configuration.metadata.resourceVersion };
      await client.patch(MUTATING_WEBHOOKS, { name: NAME }, [guard, ...edits], { ...this.#call, type: 'json' });
      log.info('updated the caBundle');
    }
    if (bundle !== this.#published.bundle) this.#published = { bundle, since: now() };
  }

  /** Serves the stored certificate, or returns how long to stay with the old one while a new CA spreads. */
  #takeUp(stored: Stored): number {
    const now = this.options.now();
    const oldStillWorks = this.served && trusts(stored['ca.crt'], this.served.cert, now);
    const wait = this.#published.since + propagationMs(this.options.lifetimes) - now;
    if (oldStillWorks && wait > 0 && !trusts(this.#bundleAtTakeUp, stored['tls.crt'], now)) return wait;
    this.serve({ cert: stored['tls.crt'], key: stored['tls.key'] });
    this.#bundleAtTakeUp = stored['ca.crt'];
    return Infinity;
  }
}
