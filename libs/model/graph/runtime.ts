import type { Model } from '../model.js';
import { DEFAULT_COMPUTE, type Compute, type Program } from './compute.js';
import type { Graph } from './nodes.js';

const ENGINES = {
  onnx: () => import('./onnx-engine.js'),
  tfjs: () => import('./tfjs/engine.js'),
};

/**
 * Loads the chosen engine, and no other. A run blocks the event loop and a fault in it can abort
 * the process, so the product calls this from workers alone.
 */
export async function compile(
  graph: Graph,
  weights: Model['weights'] = {},
  { engine, device }: Compute = DEFAULT_COMPUTE,
): Promise<Program> {
  // Both engines round a GPU's products to TF32's 10 bits, which would part served from trained
  // logprobs. Neither binding has an option against it, but cuBLAS reads this.
  process.env.NVIDIA_TF32_OVERRIDE ??= '0';
  return (await ENGINES[engine]()).compile(graph, weights, device);
}
