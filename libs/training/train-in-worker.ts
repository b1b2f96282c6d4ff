import { withWorker, type Worker } from '../processes/worker.js';
import type { TrainingJob, TrainingReport } from './job.js';
import type { WarmStartJob } from './warm-start.js';
import type { TrainingMethods } from './worker.js';

const TRAINING = { name: 'training', entry: 'libs/training/worker.js' };

export function trainInWorker(job: TrainingJob, signal: AbortSignal): Promise<TrainingReport> {
  return withWorker(TRAINING, signal, (worker: Worker<TrainingMethods>) =>
    worker.call('train', job),
  );
}

export function warmStartInWorker(job: WarmStartJob, signal: AbortSignal): Promise<void> {
  return withWorker(TRAINING, signal, (worker: Worker<TrainingMethods>) =>
    worker.call('warmStart', job),
  );
}
