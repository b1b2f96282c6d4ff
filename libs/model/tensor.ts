/** Row-major values and their shape. */
export interface Tensor<Data = Float32Array> {
  readonly data: Data;
  readonly shape: readonly number[];
}

export type AnyTensor = Tensor<Float32Array | Int32Array>;

/** Tensors by name: an adapter's matrices, their gradients, or an optimiser's moments. */
export type Tensors = Readonly<Record<string, Tensor>>;

export function sizeOf(shape: readonly number[]): number {
  return shape.reduce((size, length) => size * length, 1);
}

export function zeros(shape: readonly number[]): Tensor {
  return { data: new Float32Array(sizeOf(shape)), shape };
}

export function scalar(value: number): Tensor {
  return { data: Float32Array.of(value), shape: [] };
}

export function sameShape(a: readonly number[], b: readonly number[]): boolean {
  return a.length === b.length && a.every((length, axis) => length === b[axis]);
}

export function mapValues<From, To>(
  record: Readonly<Record<string, From>>,
  map: (value: From, name: string) => To,
): Record<string, To> {
  return Object.fromEntries(
    Object.entries(record).map(([name, value]) => [name, map(value, name)]),
  );
}

/** The name of a tensor that holds a NaN or an infinity, if one does. */
export function findNonFinite(tensors: Tensors): string | undefined {
  return Object.keys(tensors).find((name) => !tensors[name]!.data.every(Number.isFinite));
}
