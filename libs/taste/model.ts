import { sigmoid } from '../follow-ups/model.js';
import type { TasteModel } from '../records/types.js';
import { dot, featuresOf, type Candidate, type Vector } from './features.js';
import { NO_SCOPE } from './names.js';
import { PRECISION } from './regression.js';

export type Part = Pick<TasteModel, 'scope' | 'centre' | 'buckets' | 'weights'>;

/** One version of a policy's reward model. */
export class Taste {
  private readonly parts = new Map<string, Vector & { centre: number }>();

  /** The pooled part must be among `parts`. */
  constructor(
    readonly version: string,
    parts: Part[],
  ) {
    for (const { scope, centre, buckets, weights } of parts) {
      const values = Float32Array.from(weights, (weight) => weight / PRECISION);
      this.parts.set(scope, { centre, buckets: Uint16Array.from(buckets), values });
    }
  }

  /**
   * The chance that the scope likes the answer, less that of its average answer. So an answer with
   * no score, such as an empty one, gains nothing, and nor does a scope that is easy to please.
   */
  score(scope: string | null, candidate: Candidate): number | null {
    const vector = featuresOf(candidate);
    if (!vector) return null;
    const pooled = this.parts.get(NO_SCOPE)!;
    const own = scope ? this.parts.get(scope) : undefined;
    return sigmoid(dot(vector, pooled) + (own ? dot(vector, own) : 0)) - (own ?? pooled).centre;
  }
}
