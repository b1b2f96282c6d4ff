import {
  add,
  apply,
  constant,
  exp,
  inOrder,
  LAST_AXIS,
  matMul,
  mul,
  neg,
  shapeOf,
  sub,
  sumLast,
  transpose,
  transposeMatrices,
  where,
  type Graph,
  type Node,
  type Operation,
  type Operator,
} from './nodes.js';
import { Replay } from './replay.js';
import { mapValues } from '../tensor.js';

/**
 * Given an operation `y` and the gradient `dy` of its output, the gradients of its inputs, in
 * order. An input that gets none cannot be differentiated.
 */
type Rule = (dy: Node, y: Operation, ...inputs: Node[]) => readonly (Node | undefined)[];

const ZERO = constant(0);
const meanLast = (x: Node): Node => apply('ReduceMean', [x, LAST_AXIS]);
const gemm = (a: Node, transA: boolean, b: Node, transB: boolean): Node =>
  apply('Gemm', [a, b], { transA, transB });

// Nodes carry no shapes, so the rules rest on two conventions: an operand that depends on a
// parameter is never the one that is broadcast, and MatMul's operands have four axes.
const RULES: Partial<Record<Operator, Rule>> = {
  Add: (dy) => [dy, dy],
  Sub: (dy) => [dy, neg(dy)],
  Neg: (dy) => [neg(dy)],
  Mul: (dy, _, a, b) => [mul(dy, b), mul(dy, a)],
  Exp: (dy, y) => [mul(dy, y)],
  Sigmoid: (dy, y) => [mul(dy, sub(y, mul(y, y)))],
  Clip: (dy, y, x) => [where(apply('Equal', [x, y]), dy, ZERO)],
  Where: (dy, _, test) => [undefined, where(test, dy, ZERO), where(test, ZERO, dy)],
  Softmax: (dy, y) => [mul(y, sub(dy, sumLast(mul(dy, y))))],
  LogSoftmax: (dy, y) => [sub(dy, mul(exp(y), sumLast(dy)))],
  ReduceSum: (dy, _, x) => [apply('Expand', [dy, shapeOf(x)])],
  Reshape: (dy, _, x) => [apply('Reshape', [dy, shapeOf(x)])],
  MatMul: (dy, _, a, b) => [matMul(dy, transposeMatrices(b)), matMul(transposeMatrices(a), dy)],

  Gemm: (dy, { attributes: { transA = false, transB = false } }, a, b) => [
    transA ? gemm(b, transB, dy, true) : gemm(dy, false, b, !transB),
    transB ? gemm(dy, true, a, transA) : gemm(a, !transA, dy, false),
    dy,
  ],

  Transpose: (dy, { attributes: { perm = [] } }) => {
    const inverse = perm.map((_, axis) => perm.indexOf(axis));
    return [transpose(dy, inverse)];
  },

  GatherElements: (dy, { attributes }, x, indices) => {
    const blank = apply('Expand', [ZERO, shapeOf(x)]);
    return [apply('ScatterElements', [blank, indices, dy], attributes)];
  },

  // The transpose of a rotation is the rotation by the opposite angle.
  RotaryEmbedding: (dy, { attributes }, _, cos, sin) => [
    apply('RotaryEmbedding', [dy, cos, neg(sin)], attributes),
  ],

  // With r = (mean(x²) + ε)^-½ and g = dy · gain: dx = r g − r³ mean(g x) x.
  RMSNormalization: (dy, { attributes: { epsilon = 1e-5 } }, x, gain) => {
    const r = apply('Pow', [add(meanLast(mul(x, x)), constant(epsilon)), constant(-0.5)]);
    const g = mul(dy, gain);
    const along = mul(mul(r, mul(r, r)), meanLast(mul(g, x)));
    return [sub(mul(g, r), mul(x, along))];
  },
};

/** Their outputs do not vary smoothly with their inputs, so no gradient passes through them. */
const CONSTANT_OPERATORS: ReadonlySet<Operator> = new Set(['Equal', 'Less', 'Shape']);

/**
 * Reverse-mode differentiation: the gradient of the sum of `loss` for each of `parameters`. With
 * `kept`, the values between those nodes are computed again in place of being held: see `Replay`.
 */
export function gradients(loss: Node, parameters: Graph, kept: readonly Node[] = []): Graph {
  const varying = new Set(Object.values(parameters));
  const operations: Operation[] = [];
  for (const node of inOrder([loss])) {
    if (node.kind !== 'operation' || CONSTANT_OPERATORS.has(node.operator)) continue;
    if (!node.inputs.some((operand) => varying.has(operand))) continue;
    varying.add(node);
    operations.push(node);
  }

  const found = new Map<Node, Node>([[loss, apply('Expand', [constant(1), shapeOf(loss)])]]);
  const replay = new Replay(loss, kept);
  for (const operation of operations.reverse()) {
    const dy = found.get(operation);
    if (!dy) continue;
    const y = replay.reach(operation, dy);
    const parts = RULES[operation.operator]?.(dy, y, ...y.inputs);
    for (const [index, operand] of operation.inputs.entries()) {
      if (!varying.has(operand)) continue;
      const part = parts?.[index];
      if (!part) throw new Error(`input ${index} of ${operation.operator} has no gradient rule`);
      const earlier = found.get(operand);
      found.set(operand, earlier ? add(earlier, part) : part);
    }
  }

  return mapValues(parameters, (parameter, name) => {
    const gradient = found.get(parameter);
    if (!gradient) throw new Error(`the loss does not depend on ${name}`);
    return gradient;
  });
}
