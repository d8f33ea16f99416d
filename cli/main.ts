#!/usr/bin/env node
import { describeFailure } from '../operator/failures.js';
import { plain } from './output/text.js';
import { Exit } from './patience.js';
import { createProgram } from './program.js';

const program = await createProgram(process.argv.slice(2));

// A reader such as `head` may leave early.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
  process.exit();
});
// Losing the remarks must not end a wait with a code that says it is done.
process.stderr.on('error', () => {});

try {
  await program.parseAsync();
} catch (error) {
  const lines = describeFailure(error).split('\n').map(plain);
  program.error(`error: ${lines.join('\n')}`, { exitCode: error instanceof Exit ? error.exitCode : 1 });
}
