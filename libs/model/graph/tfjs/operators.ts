// Each ONNX operator, as far as `Attributes` can describe it, in kernels that every back end has.
import type { Tensor } from '@tensorflow/tfjs-core';
import type { Attributes, Operator } from '../nodes.js';
import type { Tf } from './backend.js';

const SUM_BLOCK = 256;

/** It gives a new tensor, never one of its operands. */
type Kernel = (attributes: Attributes, ...operands: Tensor[]) => Tensor;

/** @internal */
export function operators(tf: Tf): Record<Operator, Kernel> {
  const product = (a: Tensor, transA: boolean, b: Tensor, transB: boolean): Tensor => {
    if (tf.getBackend() !== 'wasm') return tf.matMul(a, b, transA, transB);
    // Only untransposed operands get wasm's fast product. As a bᵀ = (b aᵀ)ᵀ, no weight is turned.
    if (transB) return tf.transpose(tf.matMul(b, transA ? a : tf.transpose(a)));
    return tf.matMul(transA ? tf.transpose(a) : a, b);
  };

  /** TensorFlow.js has its softmaxes along the last axis alone. */
  const along = (axis: number, x: Tensor, softmax: (x: Tensor) => Tensor): Tensor => {
    const [own, last] = [(axis + x.rank) % x.rank, x.rank - 1];
    if (own === last) return softmax(x);
    const swap = [...x.shape.keys()].with(own, last).with(last, own);
    return tf.transpose(softmax(tf.transpose(x, swap)), swap);
  };

  // Wasm sums from left to right, which rounds a vocabulary's long tail away. Blocks keep it.
  const logSoftmax = (x: Tensor): Tensor => {
    const length = x.shape.at(-1)!;
    const blocks = Math.ceil(length / SUM_BLOCK);
    const rows = tf.reshape(x, [-1, length]);
    const shifted = tf.sub(rows, tf.max(rows, 1, true));
    const padded = tf.pad(tf.exp(shifted), [
      [0, 0],
      [0, blocks * SUM_BLOCK - length],
    ]);
    const total = tf.sum(tf.sum(tf.reshape(padded, [-1, blocks, SUM_BLOCK]), 2), 1, true);
    return tf.reshape(tf.sub(shifted, tf.log(total)), x.shape);
  };

  const flat = (x: Tensor): Tensor => tf.reshape(x, [-1]);
  const places = (x: Tensor, indices: Tensor, axis: number): Tensor =>
    tf.tensor1d(flatPlaces(x.shape, indices, (axis + x.rank) % x.rank), 'int32');

  return {
    Add: (_, a, b) => tf.add(a, b),
    Sub: (_, a, b) => tf.sub(a, b),
    Mul: (_, a, b) => tf.mul(a, b),
    Pow: (_, a, b) => tf.pow(a, b),
    Equal: (_, a, b) => tf.equal(a, b),
    Less: (_, a, b) => tf.less(a, b),
    Neg: (_, x) => tf.neg(x),
    Exp: (_, x) => tf.exp(x),
    Cos: (_, x) => tf.cos(x),
    Sin: (_, x) => tf.sin(x),
    Sigmoid: (_, x) => tf.sigmoid(x),
    Clip: (_, x, low, high) => tf.minimum(tf.maximum(x, low), high),
    Where: (_, test, yes, no) => tf.where(test, yes, no),
    Softmax: ({ axis = -1 }, x) => along(axis, x, tf.softmax),
    LogSoftmax: ({ axis = -1 }, x) => along(axis, x, logSoftmax),
    ReduceSum: (_, x, axes?: Tensor) => tf.sum(x, axes && numbers(axes), true),
    ReduceMean: (_, x, axes?: Tensor) => tf.mean(x, axes && numbers(axes), true),
    MatMul: (_, a, b) => tf.matMul(a, b),
    Shape: (_, x) => tf.tensor1d(x.shape, 'int32'),
    Transpose: ({ perm }, x) => tf.transpose(x, perm && [...perm]),
    Gather: ({ axis = 0 }, x, indices) => tf.gather(x, indices, (axis + x.rank) % x.rank),

    Gemm: ({ transA = false, transB = false }, a, b, c?: Tensor) => {
      const ab = product(a, transA, b, transB);
      return c ? tf.add(ab, c) : ab;
    },

    Concat: ({ axis }, ...parts) => tf.concat(parts, axis),

    Reshape: (_, x, shape) => {
      const lengths = numbers(shape).map((length, axis) => length || x.shape[axis]!);
      return tf.reshape(x, lengths);
    },

    Expand: (_, x, shape) =>
      tf.broadcastTo(x, tf.backend_util.assertAndGetBroadcastShape(x.shape, numbers(shape))),

    GatherElements: ({ axis = 0 }, x, indices) =>
      tf.reshape(tf.gather(flat(x), places(x, indices, axis)), indices.shape),

    // The plain back end's `tensorScatterUpdate` would write into its operand.
    ScatterElements: ({ axis = 0 }, x, indices, updates) => {
      const column = tf.reshape(places(x, indices, axis), [-1, 1]);
      const spread = (values: Tensor): Tensor =>
        tf.reshape(tf.scatterND(column, flat(values), [x.size]), x.shape);
      return tf.where(tf.equal(spread(tf.onesLike(updates)), 0), x, spread(updates));
    },

    RMSNormalization: ({ axis = -1, epsilon = 1e-5 }, x, gain) => {
      const meanSquare = tf.mean(tf.square(x), [...x.shape.keys()].slice(axis), true);
      return tf.mul(tf.mul(x, tf.rsqrt(tf.add(meanSquare, epsilon))), gain);
    },

    // x is [rows, places, heads × headSize], and the angles are [rows, places, headSize / 2].
    RotaryEmbedding: ({ num_heads }, x, cosines, sines) => {
      const [rows, length] = x.shape;
      const halves = tf.split(tf.reshape(x, [rows, length!, num_heads!, -1]), 2, 3);
      const [first, second] = halves as [Tensor, Tensor];
      const [cos, sin] = [tf.expandDims(cosines, 2), tf.expandDims(sines, 2)];
      const turned = [
        tf.sub(tf.mul(first, cos), tf.mul(second, sin)),
        tf.add(tf.mul(second, cos), tf.mul(first, sin)),
      ];
      return tf.reshape(tf.concat(turned, 3), x.shape);
    },
  };
}

function numbers(x: Tensor): number[] {
  return Array.from(x.dataSync());
}

/** Where each of `indices` points in a flattened tensor: its own place, but for `axis`. */
function flatPlaces(shape: readonly number[], indices: Tensor, axis: number): number[] {
  const length = shape[axis]!;
  return numbers(indices).map((index, at) => {
    if (index < -length || index >= length) {
      throw new Error(`index ${index} is outside an axis of ${length}`);
    }
    let [place, stride, rest] = [0, 1, at];
    for (let inner = shape.length - 1; inner >= 0; inner--) {
      const own = indices.shape[inner]!;
      place += stride * (inner === axis ? (index + length) % length : rest % own);
      stride *= shape[inner]!;
      rest = Math.floor(rest / own);
    }
    return place;
  });
}
