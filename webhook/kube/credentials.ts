import type { Authenticator } from '@kubernetes/client-node/dist/auth.js';
import type { User } from '@kubernetes/client-node/dist/config_types.js';
import { ExecAuth } from '@kubernetes/client-node/dist/exec_auth.js';
import { FileAuth } from '@kubernetes/client-node/dist/file_auth.js';
import { readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import type { KubeContext } from './kubeconfig.js';

/** Turns a kubeconfig context into request options: one keep-alive agent, and a token that is renewed as it rotates. */
export class Credentials {
  #prepared?: Promise<{ base: https.RequestOptions; authenticator?: Authenticator }>;
  #agent?: http.Agent;

  constructor(private readonly context: KubeContext) {}

  async requestOptions(): Promise<Omit<https.RequestOptions, 'headers'> & { headers: Record<string, string> }> {
    const { user } = this.context;
    const { base, authenticator } = await (this.#prepared ??= this.#prepare());
    const headers: Record<string, string> = {};
    const options = { ...base, headers };
    if (user.impersonateUser) headers['Impersonate-User'] = user.impersonateUser;
    if (user.token) headers.Authorization = `Bearer ${user.token}`;
    else await authenticator?.applyAuthentication(user, options);
    // A token file usually ends in a newline, which no header may hold.
    if (headers.Authorization) headers.Authorization = headers.Authorization.trim();
    const tokenFile = (user.authProvider as { config?: { tokenFile?: string } } | undefined)?.config?.tokenFile;
    // The call would otherwise go out as nobody's, and its denial would not name the cause.
    if (tokenFile && (headers.Authorization ?? 'Bearer') === 'Bearer')
      throw new Error(`the token file ${tokenFile} is empty`);
    return options;
  }

  /** Closes idle connections. After one has been black-holed, the others in the pool usually are too. */
  dropIdleConnections(): void {
    for (const sockets of Object.values(this.#agent?.freeSockets ?? {}))
      for (const socket of sockets?.slice() ?? []) socket.destroy();
  }

  close(): void {
    this.#agent?.destroy();
  }

  async #prepare() {
    const { cluster, user } = this.context;
    this.#agent = await createAgent(this.context);
    const base: https.RequestOptions = {
      agent: this.#agent,
      ca: pem(cluster.caData, cluster.caFile),
      cert: pem(user.certData, user.certFile),
      key: pem(user.keyData, user.keyFile),
      rejectUnauthorized: !cluster.skipTLSVerify,
      ...(cluster.tlsServerName && { servername: cluster.tlsServerName }),
      ...(user.username && { auth: `${user.username}:${user.password}` }),
    };
    return { base, authenticator: await findAuthenticator(user) };
  }
}

function pem(data: string | undefined, file: string | undefined): string | undefined {
  if (data) return Buffer.from(data, 'base64').toString();
  return file ? readFileSync(file, 'utf8') : undefined;
}

async function createAgent({ cluster }: KubeContext): Promise<http.Agent> {
  if (cluster.proxyUrl) {
    const { KubeConfig } = await import('@kubernetes/client-node/dist/config.js');
    const config = new KubeConfig();
    config.loadFromClusterAndUser(cluster, { name: 'proxy' });
    const options: https.RequestOptions = {};
    await config.applyToHTTPSOptions(options);
    // An agent's options win over a request's, and its undefined ones would blank the client certificate.
    const agent = options.agent as https.Agent;
    const defined = Object.entries(agent.options).filter(([, value]) => value !== undefined);
    return Object.assign(agent, { keepAlive: true, options: Object.fromEntries(defined) });
  }
  // Idle connections go after 30 s, before a load balancer drops them without a word.
  const options = { keepAlive: true, timeout: 30_000 };
  return cluster.server.startsWith('http:') ? new http.Agent(options) : new https.Agent(options);
}

async function findAuthenticator(user: User): Promise<Authenticator | undefined> {
  const common = [new ExecAuth(), new FileAuth()].find((candidate) => candidate.isAuthProvider(user));
  if (common || !user.authProvider) return common;
  const { OpenIDConnectAuth } = await import('@kubernetes/client-node/dist/oidc_auth.js');
  const oidc = new OpenIDConnectAuth();
  if (oidc.isAuthProvider(user)) return oidc;
  throw new Error(`the auth-provider of kubeconfig user ${user.name} is not supported: use an exec plugin`);
}
