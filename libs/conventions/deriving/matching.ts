/** Past this, the middle of two sequences is left unmatched. */
const MOST_CELLS = 1_000_000;

/** Stretches of two sequences that lie between the same two matches. */
export interface Gap {
  start: number;
  end: number;
  otherStart: number;
  otherEnd: number;
}

/**
 * For each item of `a`, its place in `b` or -1, in the order-keeping match of the greatest worth.
 * `worth` is 1 for equal items and 0 for those that may not match. Null if it is too much work.
 */
export function match<T>(
  a: readonly T[],
  b: readonly T[],
  worth: (x: T, y: T) => number = (x, y) => Number(x === y),
  mostCells = MOST_CELLS,
): Int32Array | null {
  const places = new Int32Array(a.length).fill(-1);
  let [head, endA, endB] = [0, a.length, b.length];
  for (; head < endA && head < endB && worth(a[head]!, b[head]!) === 1; head++) places[head] = head;
  while (head < endA && head < endB && worth(a[endA - 1]!, b[endB - 1]!) === 1)
    places[--endA] = --endB;
  const [rows, width] = [endA - head, endB - head + 1];
  if (rows * width > mostCells) return null;

  const best = new Float32Array((rows + 1) * width);
  for (let i = rows - 1; i >= 0; i--) {
    for (let j = width - 2; j >= 0; j--) {
      const at = i * width + j;
      const both = worth(a[head + i]!, b[head + j]!) + best[at + width + 1]!;
      best[at] = Math.max(both, best[at + width]!, best[at + 1]!);
    }
  }
  for (let i = 0, j = 0; i < rows && j < width - 1;) {
    const at = i * width + j;
    if (best[at] === best[at + width]) i++;
    else if (best[at] === best[at + 1]) j++;
    else places[head + i++] = head + j++;
  }
  return places;
}

export function gapsOf(places: Int32Array, otherLength: number): Gap[] {
  const gaps: Gap[] = [];
  let [start, otherStart] = [0, 0];
  for (let end = 0; end <= places.length; end++) {
    const otherEnd = places[end] ?? otherLength;
    if (otherEnd < 0) continue;
    if (end > start || otherEnd > otherStart) gaps.push({ start, end, otherStart, otherEnd });
    [start, otherStart] = [end + 1, otherEnd + 1];
  }
  return gaps;
}
