// Runs a graph on TensorFlow.js, one operation at a time.
import { setImmediate } from 'node:timers/promises';
import type { Tensor } from '@tensorflow/tfjs-core';
import { InputError } from '../../../errors/errors.js';
import type { Model } from '../../model.js';
import { readTensor, type StoredTensor } from '../../safetensors.js';
import { mapValues, sizeOf, type AnyTensor, type Tensors } from '../../tensor.js';
import type { Compute, Program } from '../compute.js';
import { inOrder, type Feeds, type Graph, type Node } from '../nodes.js';
import { openBackend, type Backend, type Tf } from './backend.js';
import { operators } from './operators.js';
import { plan, type Step } from './plan.js';

/** Gradients need each weight twice in a heap of 4 GB, and wasm does not check an allocation. */
const MAX_WASM_WEIGHTS = 400e6;

/** A constant's node, or a weight's name, since a graph may mention one weight many times. */
type Key = Node | string;

export async function compile(
  graph: Graph,
  weights: Model['weights'],
  device: Compute['device'],
): Promise<Program> {
  return compileOn(await openBackend(device), graph, weights);
}

/** @internal */
export async function compileOn(
  { tf, device }: Backend,
  graph: Graph,
  weights: Model['weights'],
): Promise<Program> {
  const nodes = inOrder(Object.values(graph));
  const stored = findWeights(nodes, weights);
  if (tf.getBackend() === 'wasm') checkFitsWasm([...stored.values()]);

  const fixed = new Map<Key, Tensor>();
  const release = (): void => tf.dispose([...fixed.values()]);
  try {
    for (const [name, weight] of stored) {
      fixed.set(name, upload(tf, await readTensor(weight)));
    }
    for (const node of nodes) {
      if (node.kind !== 'constant') continue;
      const { data, shape } = node.value;
      const narrowed = data instanceof Float32Array ? data : Int32Array.from(data, Number);
      fixed.set(node, upload(tf, { data: narrowed, shape }));
    }
  } catch (error) {
    release();
    throw error;
  }

  const steps = plan(graph);
  return {
    device,
    release: () => Promise.resolve().then(release),
    async run(feeds) {
      // A caller that runs in a loop would otherwise never read its messages.
      await setImmediate();
      return interpret(tf, graph, steps, fixed, feeds);
    },
  };
}

function interpret(
  tf: Tf,
  graph: Graph,
  steps: readonly Step[],
  fixed: ReadonlyMap<Key, Tensor>,
  feeds: Feeds,
): Tensors {
  const kernels = operators(tf);
  const live = new Map<Node, Tensor>();

  const valueOf = (node: Node): Tensor => {
    if (node.kind === 'weight') return fixed.get(node.name)!;
    if (node.kind === 'constant') return fixed.get(node)!;
    if (node.kind === 'input' && !live.has(node)) {
      const feed = feeds[node.name];
      if (!feed) throw new Error(`input '${node.name}' is missing in 'feeds'`);
      live.set(node, upload(tf, feed));
    }
    return live.get(node)!;
  };

  try {
    for (const { operation, spent } of steps) {
      const { operator, attributes, inputs } = operation;
      const operands = inputs.map(valueOf);
      const result = tf.tidy(() => kernels[operator](attributes, ...operands));
      live.set(operation, result);
      for (const node of spent) {
        live.get(node)?.dispose();
        live.delete(node);
      }
    }
    return mapValues(graph, (node) => {
      const tensor = valueOf(node);
      return { data: tensor.dataSync<'float32'>(), shape: tensor.shape };
    });
  } finally {
    tf.dispose([...live.values()]);
  }
}

function upload(tf: Tf, { data, shape }: AnyTensor): Tensor {
  return tf.tensor(data, [...shape], data instanceof Float32Array ? 'float32' : 'int32');
}

function findWeights(nodes: readonly Node[], weights: Model['weights']): Map<string, StoredTensor> {
  const found = new Map<string, StoredTensor>();
  for (const { name } of nodes.filter((node) => node.kind === 'weight')) {
    const stored = weights[name];
    if (!stored) throw new Error(`the model has no weight named ${name}`);
    found.set(name, stored);
  }
  return found;
}

function checkFitsWasm(weights: readonly StoredTensor[]): void {
  const count = weights.reduce((sum, { shape }) => sum + sizeOf(shape), 0);
  if (count <= MAX_WASM_WEIGHTS) return;
  throw new InputError(
    `the model has ${Math.round(count / 1e6)}M weights, and TensorFlow.js's wasm back end holds ` +
      `${MAX_WASM_WEIGHTS / 1e6}M; install @tensorflow/tfjs-node, or set model.engine to onnx`,
  );
}
