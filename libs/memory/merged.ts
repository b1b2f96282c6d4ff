/**
 * `{ ...base, ...over }`, for code that runs on every call. In Node 20, a literal that begins with a
 * spread and then adds a key gets new hidden classes each time. They fill the old generation, and
 * make every later read of the object miss its cache.
 */
export function merged<A extends object, B extends object>(base: A, over: B): A & B {
  // Not `Object.assign`, which would let a client's `__proto__` key set the prototype.
  return { __proto__: Object.prototype, ...base, ...over };
}
