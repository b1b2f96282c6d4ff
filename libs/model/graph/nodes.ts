// A graph is plain data: each node names a standard ONNX operator (opset 23) and its inputs.
// Nothing here knows what will run it.
import { scalar, type AnyTensor, type Tensor } from '../tensor.js';

export type Operator =
  | 'Add'
  | 'Clip'
  | 'Concat'
  | 'Cos'
  | 'Equal'
  | 'Exp'
  | 'Expand'
  | 'Gather'
  | 'GatherElements'
  | 'Gemm'
  | 'Less'
  | 'LogSoftmax'
  | 'MatMul'
  | 'Mul'
  | 'Neg'
  | 'Pow'
  | 'ReduceMean'
  | 'ReduceSum'
  | 'Reshape'
  | 'RMSNormalization'
  | 'RotaryEmbedding'
  | 'ScatterElements'
  | 'Shape'
  | 'Sigmoid'
  | 'Sin'
  | 'Softmax'
  | 'Sub'
  | 'Transpose'
  | 'Where';

export interface Attributes {
  readonly axis?: number;
  readonly epsilon?: number;
  readonly num_heads?: number;
  readonly perm?: readonly number[];
  readonly transA?: boolean;
  readonly transB?: boolean;
}

export interface Operation {
  readonly kind: 'operation';
  readonly operator: Operator;
  readonly inputs: readonly Node[];
  readonly attributes: Attributes;
}

export type Node =
  | Operation
  | { readonly kind: 'input'; readonly name: string; readonly type: 'float32' | 'int32' }
  | { readonly kind: 'weight'; readonly name: string }
  | { readonly kind: 'constant'; readonly value: Tensor<Float32Array | BigInt64Array> };

/** A graph is its named outputs, all floats, and whatever they depend on. */
export type Graph = Readonly<Record<string, Node>>;

/** A value for each input of a graph. */
export type Feeds = Readonly<Record<string, AnyTensor>>;

/** Every node that `roots` depend on, each after its inputs. */
export function inOrder(roots: readonly Node[]): Node[] {
  const ordered = new Set<Node>();
  const visit = (node: Node): void => {
    if (ordered.has(node)) return;
    if (node.kind === 'operation') node.inputs.forEach(visit);
    ordered.add(node);
  };
  roots.forEach(visit);
  return [...ordered];
}

export function input(name: string, type: 'float32' | 'int32' = 'float32'): Node {
  return { kind: 'input', name, type };
}

/** A tensor of the model's weights file. */
export function weight(name: string): Node {
  return { kind: 'weight', name };
}

export function constant(value: number | readonly number[]): Node {
  if (typeof value === 'number') return { kind: 'constant', value: scalar(value) };
  return { kind: 'constant', value: { data: Float32Array.from(value), shape: [value.length] } };
}

/** A shape or a list of axes. */
export function integers(values: readonly number[]): Node {
  const data = BigInt64Array.from(values, BigInt);
  return { kind: 'constant', value: { data, shape: [values.length] } };
}

export function apply(
  operator: Operator,
  inputs: readonly Node[],
  attributes: Attributes = {},
): Node {
  return { kind: 'operation', operator, inputs, attributes };
}

export const add = (a: Node, b: Node): Node => apply('Add', [a, b]);
export const sub = (a: Node, b: Node): Node => apply('Sub', [a, b]);
export const mul = (a: Node, b: Node): Node => apply('Mul', [a, b]);
export const neg = (x: Node): Node => apply('Neg', [x]);
export const exp = (x: Node): Node => apply('Exp', [x]);
export const less = (a: Node, b: Node): Node => apply('Less', [a, b]);
export const clip = (x: Node, low: Node, high: Node): Node => apply('Clip', [x, low, high]);
export const where = (test: Node, yes: Node, no: Node): Node => apply('Where', [test, yes, no]);
export const matMul = (a: Node, b: Node): Node => apply('MatMul', [a, b]);
export const shapeOf = (x: Node): Node => apply('Shape', [x]);
export const concat = (parts: Node[], axis: number): Node => apply('Concat', parts, { axis });
export const transpose = (x: Node, perm: number[]): Node => apply('Transpose', [x], { perm });

/** As in ONNX, 0 keeps an axis as it is and -1 takes what is left. */
export const reshape = (x: Node, shape: number[]): Node => apply('Reshape', [x, integers(shape)]);

export const LAST_AXIS = integers([-1]);
export const sumLast = (x: Node): Node => apply('ReduceSum', [x, LAST_AXIS]);

/** x wᵀ, for x [rows, inputs] and w [outputs, inputs]. */
export const linear = (x: Node, w: Node): Node => apply('Gemm', [x, w], { transB: true });

/** Swaps the last two of four axes. */
export const transposeMatrices = (x: Node): Node => transpose(x, [0, 1, 3, 2]);
