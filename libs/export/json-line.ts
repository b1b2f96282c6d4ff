import { withoutControls } from '../text/json.js';

/**
 * An object as one line that Arrow and Python read as it was meant. `floats` are further columns,
 * written with a point: Arrow types a column by its first rows, and would take `1` for an integer.
 */
export function jsonLine(row: object, floats: Record<string, number> = {}): string {
  const further = Object.entries(floats).map(
    ([name, value]) =>
      `,${JSON.stringify(name)}:${Number.isInteger(value) ? value.toFixed(1) : value}`,
  );
  const json = JSON.stringify(row)
    // Half of a surrogate pair makes Arrow refuse the whole file.
    .replace(/\\\\|\\ud[89a-f]\w\w/g, (escape) => (escape.length > 2 ? '\uFFFD' : escape));
  return `${withoutControls(json).slice(0, -1)}${further.join('')}}`;
}
