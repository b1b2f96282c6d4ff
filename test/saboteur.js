// Loaded with `--import` into a pipeline, and so into each of its child processes and threads.
// One whose name is a file in $TEST_DOOMED takes the file away and dies.
import { rmSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { setInterval } from 'node:timers';
import { isMainThread } from 'node:worker_threads';

/** The folder of a worker's entry, such as `taste` or `training`. */
const name = isMainThread ? basename(dirname(process.argv[1])) : 'thread';

function dieIfDoomed() {
  try {
    rmSync(join(process.env.TEST_DOOMED, name));
  } catch {
    return;
  }
  if (isMainThread) process.kill(process.pid, 'SIGKILL');
  throw new Error('sabotaged');
}

dieIfDoomed();
setInterval(dieIfDoomed, 100).unref();
