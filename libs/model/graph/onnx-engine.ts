// Runs a graph on ONNX Runtime.
import { availableParallelism } from 'node:os';
import ort from 'onnxruntime-node';
import type { Model } from '../model.js';
import { mapValues } from '../tensor.js';
import type { Compute, Program } from './compute.js';
import type { Graph } from './nodes.js';
import { chooseDevice } from './onnx-cuda.js';
import { encodeOnnx, weightsFolder } from './onnx.js';

const LOG_ERRORS_ONLY = 3;

export async function compile(
  graph: Graph,
  weights: Model['weights'],
  wanted: Compute['device'],
): Promise<Program> {
  const device = await chooseDevice(wanted);
  const [stored] = Object.values(weights);
  const session = await ort.InferenceSession.create(encodeOnnx(graph, weights), {
    executionProviders: [device],
    logSeverityLevel: LOG_ERRORS_ONLY,
    // Left to itself, the runtime counts the host's cores and pins a thread to each.
    intraOpNumThreads: availableParallelism(),
    // Patterns are kept for each shape of input, and here nearly every run has its own.
    enableMemPattern: false,
    extra: {
      session: {
        // Spinning halves the speed as soon as anything else wants a core.
        intra_op: { allow_spinning: '0' },
        ...(stored && { model_external_initializers_file_folder_path: weightsFolder(weights) }),
      },
    },
  });

  return {
    device,
    release: () => session.release(),
    async run(feeds) {
      const outputs = await session.run(
        mapValues(feeds, ({ data, shape }) => new ort.Tensor(data, shape)),
      );
      return mapValues(outputs, ({ data, dims }) => ({ data: data as Float32Array, shape: dims }));
    },
  };
}
