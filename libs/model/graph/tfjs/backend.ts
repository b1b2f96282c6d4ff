// TensorFlow.js is an optional peer. It is loaded here alone, and whatever names one of its types
// is marked internal, which keeps it out of the built declarations.
import { createRequire } from 'node:module';
import type * as Core from '@tensorflow/tfjs-core';
import { describeError, errorCode, InputError } from '../../../errors/errors.js';
import type { Compute, Program } from '../compute.js';

/** @internal */
export type Tf = typeof Core;

/** @internal */
export interface Backend {
  readonly tf: Tf;
  readonly device: Program['device'];
}

const CORE = '@tensorflow/tfjs-core';
const GPU = '@tensorflow/tfjs-node-gpu';
const NATIVE = '@tensorflow/tfjs-node';
const WASM = '@tensorflow/tfjs-backend-wasm';

/** The fastest first. A native package brings its own copy of the core. */
const CANDIDATES = [
  { source: GPU, name: 'tensorflow', core: GPU },
  { source: NATIVE, name: 'tensorflow', core: NATIVE },
  { source: WASM, name: 'wasm', core: CORE },
  { source: '@tensorflow/tfjs-backend-cpu', name: 'cpu', core: CORE },
];

const requireHere = createRequire(import.meta.url);

/**
 * The best back end that is installed. A process has one, on the device that it first asked for.
 * @internal
 */
export async function openBackend(
  wanted: Compute['device'],
  require: NodeJS.Require = requireHere,
): Promise<Backend> {
  const candidate = CANDIDATES.find(({ source }) => isInstalled(source, require));
  if (wanted === 'cuda' && candidate?.source !== GPU) {
    throw noCuda(`${GPU} is not installed; install it beside onpolicy`);
  }
  if (!candidate) {
    throw new InputError(
      `model.engine is tfjs, but TensorFlow.js is not installed; install ${GPU}, ${NATIVE}, ` +
        `or ${CORE} with ${WASM} beside onpolicy, or set model.engine to onnx`,
    );
  }

  // TensorFlow takes any GPU that it sees, and all of its memory, which the trainer needs too.
  if (wanted === 'cpu' && candidate.source === GPU) process.env.CUDA_VISIBLE_DEVICES = '-1';
  process.env.TF_FORCE_GPU_ALLOW_GROWTH ??= 'true';

  const tf = await load(candidate, require);
  const { isUsingGpuDevice } = tf.backend() as { isUsingGpuDevice?: boolean };
  if (wanted === 'cuda' && !isUsingGpuDevice) {
    throw noCuda(`${GPU} finds no GPU; check the NVIDIA driver, and CUDA 11.2 with cuDNN 8`);
  }
  return { tf, device: isUsingGpuDevice ? 'cuda' : 'cpu' };
}

/** A broken package is an error: passing over it would hide why everything is slow. */
async function load(
  { source, name, core }: (typeof CANDIDATES)[number],
  require: NodeJS.Require,
): Promise<Tf> {
  try {
    require(source);
    const tf = require(core) as Tf;
    // Otherwise the plain back end prints an advertisement for the native one.
    tf.enableProdMode();
    if (tf.getBackend() !== name) await tf.setBackend(name);
    await tf.ready();
    if (tf.getBackend() !== name) throw new Error('its back end did not start');
    return tf;
  } catch (error) {
    const [cause] = describeError(error).split('\n');
    throw new InputError(
      `${source} is installed but does not load (${cause!.trim()}); ` +
        'install it again with its peers and its install script, or remove it',
    );
  }
}

function isInstalled(source: string, require: NodeJS.Require): boolean {
  try {
    require.resolve(source);
    return true;
  } catch (error) {
    if (errorCode(error) === 'MODULE_NOT_FOUND') return false;
    throw error;
  }
}

function noCuda(obstacle: string): InputError {
  return new InputError(
    `model.device is cuda, but ${obstacle}, or set model.device to auto or cpu`,
  );
}
