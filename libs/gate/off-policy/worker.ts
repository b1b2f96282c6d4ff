import { serve } from '../../processes/worker.js';
import { weigh } from './weigh.js';

const methods = { weigh };
export type WeighingMethods = typeof methods;

serve(methods);
