import { findProgram, PROGRAMS } from '../../lab/programs.js';
import { DEBIAN_PROGRAMS, findDebianProgram } from './debian-programs.js';

// Run before the tests, so that no download counts against a test's time.
for (const program of PROGRAMS) await findProgram(program);
for (const program of DEBIAN_PROGRAMS) await findDebianProgram(program);
