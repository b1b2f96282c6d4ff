import { z } from 'zod';
import type { Tensors } from '../tensor.js';
import type { Feeds } from './nodes.js';

/** What runs the model, for the sampler and the trainer alike. */
export const computeSettings = z.strictObject({
  engine: z.enum(['onnx', 'tfjs']).default('onnx'),
  device: z.enum(['auto', 'cpu', 'cuda']).default('auto'),
});

export type Compute = z.output<typeof computeSettings>;

export const DEFAULT_COMPUTE: Compute = computeSettings.parse({});

/** A graph that is ready to run. It holds its own copy of the weights until it is released. */
export interface Program {
  readonly device: 'cpu' | 'cuda';
  /** Gives each of the graph's outputs by name. */
  run(feeds: Feeds): Promise<Tensors>;
  release(): Promise<void>;
}
