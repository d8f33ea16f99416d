// Preloaded into Wavegate, because Node 20 does not take --cpu-prof from NODE_OPTIONS.
import { writeFileSync } from 'node:fs';
import { Session } from 'node:inspector';

const session = new Session();
session.connect();
session.post('Profiler.enable');
session.post('Profiler.start');
process.once('exit', () =>
  session.post('Profiler.stop', (_error, { profile }) =>
    writeFileSync(process.env.CPU_PROFILE, JSON.stringify(profile)),
  ),
);
