import { expect, it } from '@jest/globals';
import { packByLength } from './packing.js';

it('packs rows of like length within the padded budget, and a longer row alone', () => {
  const groups = packByLength([2, 5, 30, 3, 4, 1, 2], (length) => length, 10);
  expect(groups).toEqual([[30], [5, 4], [3, 2, 2], [1]]);
});
