/** The lines that say something, without the spaces that a formatter may change. */
export function linesOf(text: string): Set<string> {
  const lines = text.split('\n').filter((line) => /[\p{L}\p{N}]/u.test(line));
  return new Set(lines.map((line) => line.replace(/[\s;,]+/g, '').replaceAll("'", '"')));
}

/** The share of `lines` that are among `others`. */
export function shareIn(lines: Iterable<string>, others: Set<string>): number {
  const all = [...lines];
  return all.filter((line) => others.has(line)).length / Math.max(1, all.length);
}

/** As with git's renames, half in common makes two texts the same file. */
export const ALIKE = 0.5;
