import { runInContext } from 'node:vm';
import { TestEnvironment } from 'jest-environment-node';

/** Those that no test replaces, as fake timers do `Date` and `setTimeout`. */
const BUILT_INS = `Math, Number, BigInt, String, Boolean, Symbol, Object, Array, Map, Set, WeakMap, Promise,
  Error, JSON, Reflect, Buffer, ArrayBuffer, DataView, Uint8Array, Uint16Array, Uint32Array, Int32Array,
  BigInt64Array, Float32Array, Float64Array`;

export default class Environment extends TestEnvironment {
  constructor(config, context) {
    super(config, context);
    // Jest gives each test file its own constructors, but a native addon makes its arrays with
    // Node's. ONNX Runtime checks its own results with `instanceof`, so the two must be the same.
    this.global.Float32Array = Float32Array;
    // Each read of a global calls out of the sandbox and through a proxy, which makes a numeric
    // loop many times slower. A constant of the same name is found first, and costs nothing.
    runInContext(`const { ${BUILT_INS} } = globalThis;`, this.context);
  }
}
