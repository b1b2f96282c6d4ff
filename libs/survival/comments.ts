import { NONE, type Side } from './alignment/sides.js';
import { code } from './characters.js';
import { endOfLine } from './tokens.js';

const OPENER = /\/\/|\/\*|#+[ \t]|--[ \t]/y;
const FIRST_MARKS = Array.from('/#-', code);

/**
 * The partners in `current` of a version's tokens, less those that were commented out: a new comment
 * begins a line of `current`, and holds what began a line of the version.
 */
export function livePartners(version: Side, current: Side): Int32Array {
  let live = version.partners;
  for (let line = 0, end; line < current.count; line = end) {
    end = endOfLine(current, line);
    if (current.partners[line] !== NONE || !FIRST_MARKS.includes(current.ids[line]!)) continue;
    OPENER.lastIndex = current.starts[line]!;
    const opener = OPENER.exec(current.text)?.[0];
    if (!opener) continue;
    const first = line + opener.trim().length;
    if (opener === '/*') end = endOfBlock(current, first);
    if (first >= end || !version.startsLine[current.partners[first]!]) continue;
    if (live === version.partners) live = live.slice();
    for (const partner of current.partners.subarray(first, end)) {
      if (partner !== NONE) live[partner] = NONE;
    }
  }
  return live;
}

function endOfBlock({ text, starts, count }: Side, at: number): number {
  while (at < count && !text.startsWith('*/', starts[at])) at++;
  return at;
}
