import { lowerPriority } from '../processes/priority.js';
import { serve } from '../processes/worker.js';
import { fitJob } from './job.js';

const methods = { fitJob };
export type TasteMethods = typeof methods;

// Nothing waits for a fit, so it gives way to requests, though not so far that a busy machine starves it.
lowerPriority();
serve(methods);
