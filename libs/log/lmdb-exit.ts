// An exit waits for LMDB's writer, which waits for JavaScript that will never run. So a process that
// crashed during a write would hang, with its port and its folder, and nothing would start it again.
import { writeSync } from 'node:fs';
import { inspect } from 'node:util';

const STDERR = 2;

let writes = 0;
let uncaught: unknown;

process.on('uncaughtExceptionMonitor', (error) => (uncaught = error));
process.on('exit', () => {
  if (writes === 0) return;
  try {
    // Node would print it only after this.
    if (uncaught) writeSync(STDERR, `${inspect(uncaught)}\n`);
  } finally {
    process.kill(process.pid, 'SIGKILL');
    // The first process of a container is spared a signal that it sends itself.
    process.abort();
  }
});

/** Until the write has settled, an exit of the process is a `kill -9`. */
export function killingOnExit<T>(write: Promise<T>): Promise<T> {
  writes++;
  return write.finally(() => writes--);
}
