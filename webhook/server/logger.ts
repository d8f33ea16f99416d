import { pino, type DestinationStream, type Logger } from 'pino';
import { loggable } from '../kube/loggable.js';

/** JSON lines in which no error's message can carry a spec value. */
export function createLogger(level: string, destination?: DestinationStream): Logger {
  return pino(
    {
      level,
      base: undefined,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
      serializers: { err: loggable, error: loggable },
      hooks: {
        // Given no text, pino would use the error's message.
        logMethod(args, method) {
          method.apply(this, typeof args[0] === 'object' && args[1] === undefined ? [args[0], ''] : args);
        },
      },
    },
    destination,
  );
}
