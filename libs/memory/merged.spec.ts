import { expect, it } from '@jest/globals';
import { merged } from './merged.js';

it("keeps a body's key named __proto__ as data", () => {
  const body = merged(JSON.parse('{"n":1,"__proto__":{"echo":true}}') as object, { n: 2 });
  expect(JSON.stringify(body)).toBe('{"n":2,"__proto__":{"echo":true}}');
  expect('echo' in body).toBe(false);
});
