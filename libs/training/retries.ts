import { mkdir, rm } from 'node:fs/promises';
import { isDiskFull } from '../disk/space.js';
import { describeError, InputError } from '../errors/errors.js';
import type { TrainingJob, TrainingReport } from './job.js';
import { trainInWorker } from './train-in-worker.js';

/** A killed process deserves another try. A batch that keeps killing it must not hold up the next. */
const ATTEMPTS = 3;

/**
 * Throws an `InputError` once the batch is taken to be at fault. Any other error is an outage, such
 * as a full disk, after which the batch can still be trained.
 */
export async function trainWithRetries(
  job: TrainingJob,
  signal: AbortSignal,
  onRetry: (cause: string) => void,
  train = trainInWorker,
): Promise<TrainingReport> {
  for (let attempt = 1; ; attempt++) {
    await rm(job.outDir, { recursive: true, force: true });
    await mkdir(job.outDir);
    try {
      return await train(job, signal);
    } catch (error) {
      const cause = describeError(error);
      if (signal.aborted || error instanceof InputError || isDiskFull(error)) throw error;
      if (attempt === ATTEMPTS) throw new InputError(`${cause}, ${attempt} times`);
      onRetry(cause);
    }
  }
}
