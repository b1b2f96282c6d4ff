// ONNX Runtime defines what a graph means, so it gives the expected values.
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import { relativeGap, scoring } from '../../../../test/engine-fixtures.js';
import {
  largestGap,
  randomAdapter,
  randomModel,
  randomTensor,
} from '../../../../test/model-fixtures.js';
import { scratchFolder } from '../../../../test/scratch.js';
import { packagePath } from '../../../package/paths.js';
import type { Model } from '../../model.js';
import type { Dtype, StoredTensor } from '../../safetensors.js';
import { Decoder, emptyCache } from '../../sampling/decoder.js';
import type { AnyTensor, Tensors } from '../../tensor.js';
import type { Program } from '../compute.js';
import { apply, constant, exp, input, integers, less, neg, weight, where } from '../nodes.js';
import type { Attributes, Feeds, Graph, Node, Operator } from '../nodes.js';
import { compile } from '../runtime.js';
import { openBackend } from './backend.js';
import { compileOn } from './engine.js';

const model = await randomModel();
const adapter = randomAdapter(model);

/** A `require` that finds these packages of TensorFlow.js, and no others. */
function installed(...names: string[]): NodeJS.Require {
  const folder = join(scratchFolder(), 'node_modules/@tensorflow');
  mkdirSync(folder, { recursive: true });
  for (const name of names) {
    symlinkSync(packagePath('node_modules/@tensorflow', name), join(folder, name));
  }
  return createRequire(join(folder, '../../index.js'));
}

async function once(compiled: Promise<Program>, feeds: Feeds = {}): Promise<Tensors> {
  const program = await compiled;
  return program.run(feeds).finally(() => program.release());
}

const given: Record<string, AnyTensor> = {};
function feed(tensor: AnyTensor): Node {
  const name = `x${Object.keys(given).length}`;
  given[name] = tensor;
  return input(name, tensor.data instanceof Int32Array ? 'int32' : 'float32');
}
const floats = (...shape: number[]): Node =>
  feed(randomTensor(shape, String(Object.keys(given).length), 2));
const indices = (shape: number[], ...values: number[]): Node =>
  feed({ data: Int32Array.from(values), shape });

type Case = readonly [operands: Node[], attributes?: Attributes];
const x = floats(2, 3, 4);
const unary: Case[] = [[[x]]];
const binary: Case[] = [
  [[x, floats(2, 3, 4)]],
  [[x, floats(4)]],
  [[floats(3, 1), floats(2, 1, 4)]],
];
const reduction: Case[] = [[[x, integers([-1])]], [[x, integers([0, 1])]], [[x]]];
const softmax: Case[] = [[[x]], [[x], { axis: 1 }]];

const CASES: Record<Operator, Case[]> = {
  Add: binary,
  Sub: binary,
  Mul: binary,
  Less: binary,
  Neg: unary,
  Exp: unary,
  Cos: [[[x]], [[apply('Mul', [x, constant(4000)])]]],
  Sin: [[[x]], [[apply('Mul', [x, constant(4000)])]]],
  Sigmoid: unary,
  Softmax: softmax,
  LogSoftmax: softmax,
  ReduceSum: reduction,
  ReduceMean: reduction,
  Shape: unary,
  Pow: [[[exp(x), constant(-0.5)]]],
  Equal: [[[x, apply('Clip', [x, constant(-1), constant(1)])]]],
  Clip: [[[x, constant(-1), constant(0.5)]]],
  Where: [[[less(floats(3, 1), floats(4)), x, constant(7)]]],
  Concat: [
    [[x, floats(2, 1, 4)], { axis: 1 }],
    [[floats(2, 0, 4), x], { axis: 1 }],
  ],
  Reshape: [[[x, integers([0, -1, 2])]]],
  Expand: [[[floats(3, 1), integers([2, 1, 4])]]],
  Transpose: [[[x], { perm: [2, 0, 1] }], [[x]]],
  MatMul: [[[floats(2, 3, 4, 5), floats(2, 3, 5, 6)]], [[floats(2, 1, 4, 5), floats(5, 6)]]],
  Gemm: [
    [[floats(2, 3), floats(3, 4), floats(4)]],
    [[floats(3, 2), floats(3, 4)], { transA: true }],
    [[floats(2, 3), floats(4, 3), floats(2, 4)], { transB: true }],
    [[floats(3, 2), floats(4, 3)], { transA: true, transB: true }],
  ],
  Gather: [[[x, indices([3], 1, 0, 1)]], [[x, indices([2, 1], 3, 0)], { axis: -1 }]],
  GatherElements: [
    [[floats(2, 5), indices([2, 1], 4, -2)], { axis: 1 }],
    [[x, indices([1, 2, 2], 1, 0, 0, 1)]],
  ],
  ScatterElements: [[[floats(2, 5), indices([2, 1], 4, 2), floats(2, 1)], { axis: -1 }]],
  RMSNormalization: [
    [[x, floats(4)], { epsilon: 0.1 }],
    [[x, floats(3, 4)], { axis: 1 }],
  ],
  RotaryEmbedding: [[[floats(2, 3, 20), floats(2, 3, 2), floats(2, 3, 2)], { num_heads: 5 }]],
};

/** Outputs are floats, so a test or a shape is read through what it selects. */
function asFloats(operator: Operator, node: Node): Node {
  if (operator === 'Shape') return apply('Expand', [constant(1), node]);
  return ['Less', 'Equal'].includes(operator) ? where(node, constant(1), constant(0)) : node;
}

describe.each([
  ['the best back end installed', undefined],
  ['plain JavaScript', installed('tfjs-core', 'tfjs-backend-cpu')],
])('the tfjs engine on %s', (_, require) => {
  const onTfjs = async (graph: Graph, weights: Model['weights'] = {}): Promise<Program> =>
    compileOn(await openBackend('auto', require), graph, weights);

  it.each(Object.keys(CASES) as Operator[])('computes %s', async (operator) => {
    for (const [operands, attributes] of CASES[operator]) {
      const graph = { y: asFloats(operator, apply(operator, operands, attributes)) };
      const { y: expected } = await once(compile(graph), given);
      const untouched = JSON.stringify(given);
      const { y: actual } = await once(onTfjs(graph), given);
      expect(JSON.stringify(given)).toBe(untouched);
      expect(actual!.shape).toEqual(expected!.shape);
      expect(largestGap(actual!.data, expected!.data)).toBeLessThan(1e-5);
    }
  });

  it("gives a model's logprobs and LoRA gradients, for rows of unlike lengths", async () => {
    const { graph, feeds } = scoring(model, adapter, [
      [3, 1, 4, 1, 5, 9, 2, 6],
      [22, 7, 0],
    ]);
    const actual = await once(onTfjs(graph, model.weights), feeds);
    const expected = await once(compile(graph, model.weights), feeds);
    for (const name of Object.keys(graph)) {
      expect(relativeGap(actual[name]!, expected[name]!)).toBeLessThan(1e-4);
    }
  });

  it('reads F32, F16 and BF16 weights, each from its own file and at an odd offset', async () => {
    const store = (dtype: Dtype, values: Float32Array | Uint16Array): StoredTensor => {
      const path = join(scratchFolder(), 'shard.safetensors');
      writeFileSync(path, Buffer.concat([Buffer.alloc(3), Buffer.from(values.buffer)]));
      return { path, offset: 3, byteLength: values.byteLength, dtype, shape: [values.length] };
    };
    const weights = {
      a: store('F32', Float32Array.of(1.5, -2)),
      b: store('F16', Uint16Array.of(0x3e00, 0xc000, 0x0001, 0x7bff, 0xfc00)),
      c: store('BF16', Uint16Array.of(0x3fc0, 0xc000, 0x4780, 0x7fc0)),
    };
    const read = await once(onTfjs({ a: weight('a'), b: weight('b'), c: weight('c') }, weights));
    expect([...read.a!.data]).toEqual([1.5, -2]);
    expect([...read.b!.data]).toEqual([1.5, -2, 2 ** -24, 65504, -Infinity]);
    expect([...read.c!.data]).toEqual([1.5, -2, 65536, NaN]);
  });

  it('holds a result until its last use, and nothing after a run, a failure or a release', async () => {
    const { tf } = await openBackend('auto', require);
    const before = tf.memory().numTensors;
    const chain = Array.from({ length: 50 }).reduce<Node>(neg, weight('model.norm.weight'));
    const program = await onTfjs({ y: apply('Add', [chain, input('x')]) }, model.weights);

    const { kernels } = await tf.profile(async () => {
      await program.run({ x: randomTensor([16], 'x', 1) });
    });
    const most = Math.max(...kernels.map((kernel) => kernel.totalTensorsSnapshot));
    expect(most - before).toBeLessThan(6);
    await expect(program.run({})).rejects.toThrow("input 'x' is missing");
    expect(tf.memory().numTensors).toBe(before + 1);
    await program.release();
    expect(tf.memory().numTensors).toBe(before);
  });
});

it('decodes from empty caches, then from caches of unlike lengths', async () => {
  const decode = async (engine: 'onnx' | 'tfjs'): Promise<number[]> => {
    const decoder = await Decoder.load(model, { engine, device: 'auto' });
    const caches = [emptyCache(), emptyCache()];
    for (const cache of caches) decoder.reserve(cache, 9);
    const read = (...rows: number[][]): Promise<Float32Array[]> =>
      decoder.read(
        rows.map((tokens, row) => ({ cache: caches[row]!, tokens })),
        adapter,
      );
    const logits = [await read([3, 1, 4, 1], [5]), await read([9], [2]), await read([6, 5], [3])];
    return logits.flat().flatMap((row) => [...row]);
  };
  expect(largestGap(await decode('tfjs'), await decode('onnx'))).toBeLessThan(1e-4);
});

describe('what the tfjs engine cannot do', () => {
  const wasm = installed('tfjs-core', 'tfjs-backend-wasm', 'tfjs-backend-cpu');

  it('says what to install when there is no back end', async () => {
    await expect(openBackend('auto', installed('tfjs-core'))).rejects.toThrow(
      'TensorFlow.js is not installed; install @tensorflow/tfjs-node-gpu, ',
    );
  });

  it('names the package that CUDA needs', async () => {
    await expect(openBackend('cuda', wasm)).rejects.toThrow(
      'model.device is cuda, but @tensorflow/tfjs-node-gpu is not installed',
    );
  });

  it('names a package that is installed and does not load', async () => {
    await expect(openBackend('cpu', installed('tfjs-backend-wasm'))).rejects.toThrow(
      /tfjs-backend-wasm is installed but does not load \(Cannot find module '@tensorflow\/tfjs-core'/,
    );
  });

  it("refuses a model that would overrun wasm's heap, before it reads a weight", async () => {
    const huge = { ...model.weights['model.norm.weight']!, shape: [25_000, 20_000] };
    await expect(
      compileOn(await openBackend('cpu', wasm), { y: weight('huge') }, { huge }),
    ).rejects.toThrow('the model has 500M weights');
  });
});
