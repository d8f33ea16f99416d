import { AppOfApps, type AppOfAppsProps } from './app-of-apps.js';
import type { Fleet } from './fleet.js';
import { WavegateInstall, type WavegateInstallProps } from './install/install.js';
import type { MemberProps } from './member.js';

export interface BootstrapProps extends Omit<AppOfAppsProps, keyof MemberProps> {
  /** How Wavegate is installed, such as the image that you built. */
  readonly install?: WavegateInstallProps;
}

/**
 * A root that also installs Wavegate, so that one `kubectl apply` of its file brings up everything.
 *
 * The install's objects are the root's own, not those of a child Application: Argo CD waits for a Deployment to be
 * healthy before the next sync wave, but has no health check for an Application and would not wait for one.
 */
export class Bootstrap extends AppOfApps {
  readonly install: WavegateInstall;

  constructor(fleet: Fleet, id: string, { install, ...props }: BootstrapProps = {}) {
    super(fleet, id, props);
    this.install = new WavegateInstall(this, 'WavegateInstall', { namespace: fleet.namespace, ...install });
  }
}
