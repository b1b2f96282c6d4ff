import type { Random } from '../../../libs/model/random.js';
import { tokensOf } from '../tokens.js';

/** Far more than a compressor's window, so that no prompt is found again in another. */
const LENGTH = 4_000_000;

/** One long run of tokens as JSON. A prompt is a slice of it, and costs the load nothing to print. */
export class TokenText {
  private readonly json: Buffer;
  private readonly starts = new Uint32Array(LENGTH + 1);
  private readonly sums = new Float64Array(LENGTH + 1);

  constructor(private readonly random: Random) {
    const tokens = tokensOf(LENGTH, random);
    this.json = Buffer.from(tokens.join());
    for (const [at, token] of tokens.entries()) {
      this.starts[at + 1] = this.starts[at]! + String(token).length + 1;
      this.sums[at + 1] = this.sums[at]! + token;
    }
  }

  /** `json` has no brackets. */
  take(count: number): { json: Buffer; sum: number } {
    const from = Math.floor(this.random() * (LENGTH - count));
    const to = from + count;
    return {
      json: this.json.subarray(this.starts[from], this.starts[to]! - 1),
      sum: this.sums[to]! - this.sums[from]!,
    };
  }
}
