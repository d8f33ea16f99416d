import type { Logger } from 'pino';
import { NAME } from '../../api/names.js';
import type { KubeClient } from '../kube/client.js';
import { watchOne } from '../kube/own-object.js';
import { ReconcileLoop } from '../kube/reconcile-loop.js';
import { MUTATING_WEBHOOKS, type KubeObject } from '../kube/resources.js';
import { expiresAt, parseBundle, trusts, type KeyPair } from './certificates.js';

/** Watches bring every change; this only bounds the harm of one that is missed, or of a jump of the clock. */
export const RESYNC_MS = 60_000;

export interface WebhookConfiguration extends KubeObject {
  webhooks?: { name: string; clientConfig: { caBundle?: string } }[];
}

export interface CertificateSourceOptions {
  readonly client: KubeClient;
  readonly log: Logger;
  /** Wall-clock milliseconds. */
  readonly now: () => number;
  /** Serves this certificate on new connections. */
  readonly use: (pair: KeyPair) => void;
}

/** The caBundle of each webhook, in PEM. */
export function bundlesOf(configuration: WebhookConfiguration | undefined): string[] {
  return (configuration?.webhooks ?? []).map(({ clientConfig }) =>
    Buffer.from(clientConfig.caBundle ?? '', 'base64').toString(),
  );
}

/** Keeps the server supplied with a certificate, and knows whether the API server accepts it. */
export abstract class CertificateSource<Options extends CertificateSourceOptions = CertificateSourceOptions> {
  protected readonly loop: ReconcileLoop;
  protected served?: KeyPair;
  readonly #configuration;

  constructor(protected readonly options: Options) {
    this.loop = new ReconcileLoop(
      () => this.reconcile(),
      (err) => options.log.error({ err }, 'could not bring the certificate up to date'),
    );
    this.#configuration = watchOne<WebhookConfiguration>(options, MUTATING_WEBHOOKS, { name: NAME }, () =>
      this.loop.wake(),
    );
  }

  /** Why the API server cannot call this replica, if it cannot. The API server's own watch hears of a caBundle when this one does. */
  get problem(): string | undefined {
    if (!this.served) return 'no certificate is loaded';
    const { cert } = this.served;
    const bundles = bundlesOf(this.#configuration.get({ name: NAME }));
    if (bundles.length === 0) return `MutatingWebhookConfiguration ${NAME} has not been found`;
    if (bundles.every((bundle) => trusts(bundle, cert, this.options.now()))) return undefined;
    return `the certificate has expired, or its CA is not in the caBundle of MutatingWebhookConfiguration ${NAME}`;
  }

  /** Of the certificate being served, in wall-clock milliseconds. */
  get expiresAt(): number | undefined {
    return this.served && expiresAt(parseBundle(this.served.cert)[0]!);
  }

  start(): void {
    this.#configuration.start();
    this.loop.wake();
  }

  async stop(): Promise<void> {
    await Promise.all([this.loop.stop(), this.#configuration.stop()]);
  }

  /** Returns the milliseconds until it should run again. */
  protected abstract reconcile(): Promise<number>;

  protected serve(pair: KeyPair): void {
    if (pair.cert === this.served?.cert) return;
    this.options.use(pair);
    this.served = pair;
    this.options.log.info({ expires: new Date(this.expiresAt!) }, 'serving a new certificate');
  }
}
