// Jest gives each test file its own global constructors, but a native addon makes its arrays with
// Node's. ONNX Runtime checks its own results with `instanceof`, so the two must be the same.
import { runInThisContext } from 'node:vm';

globalThis.Float32Array = runInThisContext('Float32Array');
