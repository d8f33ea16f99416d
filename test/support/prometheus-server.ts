import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { writeFiles } from '../../lab/git-repo.js';
import { address, freePort, LOOPBACK } from '../../lab/ports.js';
import { Supervisor } from '../../lab/supervisor.js';
import { Prometheus } from '../../webhook/controller/prometheus.js';
import { issueCa, issueCertificate } from '../../webhook/tls/certificates.js';
import { onTestFinished } from 'vitest';

/** Prometheus takes only bcrypt hashes. This one is of the password below. */
const PASSWORD_HASH = '$2b$04$wavegatelabsaltwavegael5c1DHbQqGlc8B5S1tRqfakBqSlECxe';
const PASSWORD = 'lab-password';
const DAY_MS = 86_400_000;

/** A real Prometheus behind TLS and a password, until the test ends. It scrapes `target`, if given, five times a second. */
export async function startPrometheus(program: string, target?: string) {
  // A lab test's own folder is removed before the server is stopped.
  const dir = await mkdtemp(join(tmpdir(), 'wavegate-prometheus-'));
  const port = await freePort();
  const ca = await issueCa(Date.now(), DAY_MS);
  const { cert, key } = await issueCertificate(ca, [LOOPBACK], Date.now(), DAY_MS);
  const scrape = {
    job_name: 'lab',
    scrape_interval: '200ms',
    static_configs: [{ targets: target ? [target] : [] }],
  };
  await writeFiles(dir, {
    'ca.crt': ca.cert,
    'tls.crt': cert,
    'tls.key': key,
    'basic-auth': `wavegate:${PASSWORD}\n`,
    'prometheus.yaml': { scrape_configs: [scrape] },
    'web.yaml': {
      tls_server_config: { cert_file: 'tls.crt', key_file: 'tls.key' },
      basic_auth_users: { wavegate: PASSWORD_HASH },
    },
  });
  const options = {
    url: `https://${address(port)}`,
    caFile: join(dir, 'ca.crt'),
    basicAuthFile: join(dir, 'basic-auth'),
  };
  const supervisor = new Supervisor(dir);
  onTestFinished(() => supervisor.close().then(() => rm(dir, { recursive: true })));
  await supervisor.launch('prometheus', {
    file: program,
    args: [
      `--config.file=${join(dir, 'prometheus.yaml')}`,
      `--web.config.file=${join(dir, 'web.yaml')}`,
      `--web.listen-address=${address(port)}`,
      `--storage.tsdb.path=${join(dir, 'data')}`,
    ],
    async checkReady() {
      const { error } = await new Prometheus(options).query('1');
      if (error) throw new Error(error);
    },
  });
  return { options, stop: () => supervisor.stop('prometheus', 'SIGKILL'), start: () => supervisor.start('prometheus') };
}
