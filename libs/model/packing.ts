/**
 * Groups rows of like length, so that no group, once padded to its longest row, holds more than
 * `budget` tokens. A row longer than the budget goes alone.
 */
export function packByLength<Row>(
  rows: readonly Row[],
  lengthOf: (row: Row) => number,
  budget: number,
): Row[][] {
  const sorted = rows.toSorted((a, b) => lengthOf(b) - lengthOf(a));
  const groups: Row[][] = [];
  for (let start = 0; start < sorted.length;) {
    const size = Math.max(1, Math.floor(budget / lengthOf(sorted[start]!)));
    groups.push(sorted.slice(start, start + size));
    start += size;
  }
  return groups;
}
