/**
 * The value of a JavaScript expression, with `scope`'s names bound. V8 is fast only where each
 * access meets objects of one shape, so the code that walks a record is written out for its schema.
 * The source must come from the project's own schemas, and never from input.
 */
export function compile(expression: string, scope: Record<string, unknown> = {}): unknown {
  // eslint-disable-next-line @typescript-eslint/no-implied-eval
  const evaluate = new Function(...Object.keys(scope), `'use strict'; return ${expression};`);
  return Reflect.apply(evaluate, undefined, Object.values(scope));
}
