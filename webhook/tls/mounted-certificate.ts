import { watch, type FSWatcher } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { CertificateSource, RESYNC_MS, type CertificateSourceOptions } from './certificate-source.js';
import { parsePair } from './certificates.js';

export interface MountedCertificateOptions extends CertificateSourceOptions {
  readonly folder: string;
}

/** Serves tls.crt and tls.key from a folder. Whoever issues them also fills in the caBundle. */
export class MountedCertificate extends CertificateSource<MountedCertificateOptions> {
  #watcher?: FSWatcher;

  override start(): void {
    // The kubelet swaps a link in the folder, which a watch of the files would miss.
    this.#watcher = watch(this.options.folder, () => this.loop.wake());
    this.#watcher.on('error', (err) => this.options.log.warn({ err }, 'lost the watch of the certificate folder'));
    super.start();
  }

  override async stop(): Promise<void> {
    this.#watcher?.close();
    await super.stop();
  }

  protected override async reconcile(): Promise<number> {
    const { folder, log } = this.options;
    const pair = {
      cert: await readFile(join(folder, 'tls.crt'), 'utf8'),
      key: await readFile(join(folder, 'tls.key'), 'utf8'),
    };
    if (parsePair(pair)) this.serve(pair);
    else log.warn({ folder }, 'ignoring tls.crt and tls.key until they are a certificate and its key, in PEM');
    return RESYNC_MS;
  }
}
