import { isUtf8 } from 'node:buffer';
import { decodeText } from '../text/decode.js';
import { inDigits, LIMITS, PastLimit } from './limits.js';

/** As `decodeText`, which works out the encoding of each line, and for millions would take a minute. */
export function decodeBody(body: Buffer): string {
  if (isUtf8(body)) return decodeText(body);
  for (let [at, lines] = [0, 0]; (at = body.indexOf(0x0a, at) + 1) > 0;) {
    if (++lines <= LIMITS.linesNotInUtf8) continue;
    const limit = inDigits(LIMITS.linesNotInUtf8);
    throw new PastLimit(`a body that is not UTF-8 is limited to ${limit} lines: send it as UTF-8`);
  }
  return decodeText(body);
}
