import { z } from 'zod';

const positive = z.number().positive();

const scaling = z.discriminatedUnion(
  'rope_type',
  [
    z.object({ rope_type: z.literal('default') }),
    z.object({ rope_type: z.literal('linear'), factor: positive }),
    z.object({
      rope_type: z.literal('llama3'),
      factor: positive,
      low_freq_factor: positive,
      high_freq_factor: positive,
      original_max_position_embeddings: positive,
    }),
  ],
  'of scaled rotary embeddings, only linear and llama3 are supported',
);

/** `rope_scaling` or `rope_parameters`. Older files say `type` for `rope_type`. */
export const ropeSchema = z
  .looseObject({})
  .transform((json): unknown => ({ ...json, rope_type: json.rope_type ?? json.type ?? 'default' }))
  .pipe(scaling.and(z.object({ rope_theta: positive.optional() })));

export type RopeScaling = z.output<typeof scaling>;

/** The angle by which each pair of a head's values turns from one position to the next. */
export function ropeFrequencies(headSize: number, theta: number, rope?: RopeScaling): number[] {
  return Array.from({ length: headSize / 2 }, (_, pair) => {
    const frequency = theta ** ((-2 * pair) / headSize);
    if (!rope || rope.rope_type === 'default') return frequency;
    const slowed = frequency / rope.factor;
    if (rope.rope_type === 'linear') return slowed;
    // Pairs that turn often within the original context are kept, and those that seldom do are slowed.
    const turns = (rope.original_max_position_embeddings * frequency) / (2 * Math.PI);
    if (turns <= rope.low_freq_factor) return slowed;
    if (turns >= rope.high_freq_factor) return frequency;
    const kept = (turns - rope.low_freq_factor) / (rope.high_freq_factor - rope.low_freq_factor);
    return kept * frequency + (1 - kept) * slowed;
  });
}
