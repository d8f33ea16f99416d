// What `npx cdk8s synth` runs at the top of this repository: it writes the install and the example fleet to dist/.
import { join } from 'node:path';
import { Fleet, WavegateInstall } from '../generator/index.js';
import { exampleFleet } from './fleet/fleet.js';

const repoURL = 'https://git.example.com/platform/gitops.git';

const install = new Fleet({ repoURL });
new WavegateInstall(install, 'install');
install.synth();

exampleFleet({ repoURL, outdir: join(install.outdir, 'fleet'), path: 'dist/fleet', tag: '1.0.0' }).synth();
