import { run } from '../../lab/run.js';

/** What the tests need and conda-forge does not have, so that the lab cannot fetch it. */
const PROGRAMS = {
  chromium: {
    files: ['chromium', 'chromium-browser', 'google-chrome'],
    variable: 'WAVEGATE_LAB_CHROMIUM',
    source: '`apt-get install chromium`',
  },
  promtool: {
    files: ['promtool'],
    variable: 'WAVEGATE_LAB_PROMTOOL',
    source: 'it comes with Prometheus: `apt-get install prometheus`',
  },
};

export async function findInstalled(program: keyof typeof PROGRAMS): Promise<string> {
  const { files, variable, source } = PROGRAMS[program];
  const path = process.env[variable] || (await run('which', files)).stdout.split('\n')[0];
  if (!path) throw new Error(`This test needs ${program} (${source}). Put it on PATH, or its path in ${variable}.`);
  return path;
}
