import { serve } from '../processes/worker.js';
import { train } from './train.js';
import { warmStart } from './warm-start.js';

const methods = { train, warmStart };
export type TrainingMethods = typeof methods;

serve(methods);
