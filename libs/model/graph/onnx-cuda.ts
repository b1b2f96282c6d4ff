import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import ort from 'onnxruntime-node';
import { describeError, InputError } from '../../errors/errors.js';
import type { Compute, Program } from './compute.js';
import { input, linear, neg } from './nodes.js';
import { encodeOnnx } from './onnx.js';

const PACKAGE = dirname(createRequire(import.meta.url).resolve('onnxruntime-node/package.json'));
const PROVIDER = join(PACKAGE, 'bin/napi-v6/linux/x64/libonnxruntime_providers_cuda.so');

let obstacle: Promise<string | null> | undefined;

export async function chooseDevice(wanted: Compute['device']): Promise<Program['device']> {
  if (wanted === 'cpu') return 'cpu';
  const found = await (obstacle ??= findObstacle());
  if (found === null) return 'cuda';
  if (wanted === 'auto') return 'cpu';
  throw new InputError(`model.device is cuda, but ${found}, or set model.device to auto or cpu`);
}

/** Why CUDA cannot be used and what would mend that, or null if it has just given a right answer. */
async function findObstacle(): Promise<string | null> {
  if (process.platform !== 'linux' || process.arch !== 'x64') {
    return 'ONNX Runtime for Node has CUDA on Linux x64 alone; run there';
  }
  // Asking for a provider that is not installed would log an error at every start on a CPU.
  if (!existsSync(PROVIDER)) {
    const script = join(PACKAGE, 'script/install.js');
    return `ONNX Runtime's CUDA libraries are not installed; run \`ONNXRUNTIME_NODE_INSTALL=cuda12 node ${script}\``;
  }
  try {
    await tryCuda();
    return null;
  } catch (error) {
    return `CUDA does not work here (${describeError(error)}); check the NVIDIA driver, and that CUDA 12 and cuDNN are on the library path`;
  }
}

/** A session can open on a GPU that it has no kernels for, so this runs cuBLAS and one kernel. */
async function tryCuda(): Promise<void> {
  const x = input('x');
  const session = await ort.InferenceSession.create(encodeOnnx({ y: neg(linear(x, x)) }, {}), {
    executionProviders: ['cuda'],
  });
  try {
    const { y } = await session.run({ x: new ort.Tensor(Float32Array.of(3, 4), [1, 2]) });
    if (y!.data[0] !== -25) throw new Error('a trial product came out wrong');
  } finally {
    await session.release();
  }
}
