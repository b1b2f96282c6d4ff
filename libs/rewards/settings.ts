import { z } from 'zod';
import type { RewardTerm } from '../records/types.js';
import { versioned, type RewardDefinition } from './definition.js';
import { feedbackMeasure, feedbackOf, type Combination, type Measure } from './measures.js';
import { PRESETS, type Preset } from './presets.js';

const number = z.number().min(-1e6).max(1e6);
const term = z.strictObject({ weight: number.optional(), missing: number.optional() });
const scaled = term.extend({ scale: z.number().min(1e-6).optional() });
const sized = scaled.extend({ least: z.number().min(0).max(1).optional() });
const feedback = term.extend({
  combine: z.enum(['latest', 'mean', 'sum', 'min', 'max'] satisfies Combination[]).optional(),
  range: z
    .tuple([number, number])
    .refine(([low, high]) => low < high, 'give the lowest value, then the highest')
    .optional(),
});

type Stated = z.output<typeof sized> & z.output<typeof feedback>;

/** A bare number is the weight. */
const orWeight = <S extends z.ZodType<Stated>>(schema: S) =>
  z
    .union([number, schema])
    .transform((given): Stated => (typeof given === 'number' ? { weight: given } : given));

const terms = {
  edit_persistence: orWeight(sized),
  dissatisfied: orWeight(term),
  invalid_tool_calls: orWeight(term),
  declined_tool_calls: orWeight(term),
  accepted: orWeight(term),
  rejected: orWeight(term),
  latency: orWeight(scaled),
  length: orWeight(scaled),
  taste: orWeight(term),
} satisfies Record<Measure, z.ZodType>;

/** Counts are never missing, and taste is 0 on average. Latency is in seconds, and length in thousands of tokens. */
const DEFAULTS: Partial<Record<string, Stated>> = {
  invalid_tool_calls: { missing: 0 },
  declined_tool_calls: { missing: 0 },
  latency: { scale: 1000 },
  length: { scale: 1000 },
  taste: { missing: 0 },
};

const preset = z.enum(['agent', 'tab'] satisfies Preset[]);

const definition = z.strictObject({
  preset: preset.optional(),
  minimum: number.optional(),
  on_invalid_call: z.enum(['minimum', 'terms_only', 'exclude']).optional(),
  terms: z.strictObject(terms).partial().optional(),
  feedback: z.record(z.string().min(1), orWeight(feedback)).optional(),
});

export type RewardSettings = z.output<typeof definition>;

/** A preset's name, or a definition, which may start from a preset. */
export const rewardSettings = z
  .union([preset, definition])
  .transform((given): RewardSettings => (typeof given === 'string' ? { preset: given } : given))
  .superRefine((settings, context) => {
    for (const [path, message] of findGaps(settings)) {
      context.addIssue({ code: 'custom', path, message });
    }
  });

/** Each term over the preset's own. A weight of 0 removes it. */
function statedTerms(settings: RewardSettings): (Stated & { measure: string; path: string[] })[] {
  const base: Partial<Record<string, Stated>> = settings.preset
    ? PRESETS[settings.preset].terms
    : {};
  const own: Partial<Record<string, Stated>> = settings.terms ?? {};
  return [
    ...Object.keys({ ...base, ...own }).map((measure) => ({
      ...{ ...DEFAULTS[measure], ...base[measure], ...own[measure] },
      measure,
      path: ['terms', measure],
    })),
    ...Object.entries(settings.feedback ?? {}).map(([name, stated]) => ({
      combine: 'latest' as const,
      ...stated,
      measure: feedbackMeasure(name),
      path: ['feedback', name],
    })),
  ].filter(({ weight }) => weight !== 0);
}

function* findGaps(settings: RewardSettings): Generator<[path: string[], message: string]> {
  const stated = statedTerms(settings);
  if (stated.length === 0) yield [[], 'it pays for nothing: name a preset, or give it terms'];
  else if (settings.minimum === undefined && !settings.preset) {
    yield [['minimum'], 'state the lowest reward, or start from a preset with `preset`'];
  }
  for (const { path, weight, missing } of stated) {
    if (weight === undefined) yield [[...path, 'weight'], 'a term needs a weight'];
    if (missing === undefined) {
      yield [[...path, 'missing'], 'state the value that stands in when it is not observed'];
    }
  }
}

/** `settings` must have passed `rewardSettings`. */
export function defineReward(settings: RewardSettings): RewardDefinition {
  return versioned({
    minimum: settings.minimum ?? PRESETS[settings.preset!].minimum,
    on_invalid_call: settings.on_invalid_call ?? 'minimum',
    terms: statedTerms(settings).map(
      ({ measure, weight, missing, scale, least, combine, range }) => ({
        measure,
        weight: weight!,
        missing: missing!,
        scale: scale ?? null,
        combine: combine ?? null,
        low: range?.[0] ?? least ?? null,
        high: range?.[1] ?? null,
      }),
    ),
  });
}

/** The inverse of `defineReward`. It names no preset, since a preset may change with a release. */
export function settingsOf({ minimum, on_invalid_call, terms }: RewardDefinition): RewardSettings {
  const stated = ({ weight, missing, scale, combine, low, high }: RewardTerm): Stated => ({
    weight,
    missing,
    ...(scale !== null && { scale }),
    ...(combine !== null && { combine: combine as Combination }),
    ...(low !== null && (high === null ? { least: low } : { range: [low, high] })),
  });
  const section = (nameOf: (term: RewardTerm) => string | null): Record<string, Stated> =>
    Object.fromEntries(
      terms.flatMap((term) => {
        const name = nameOf(term);
        return name === null ? [] : [[name, stated(term)]];
      }),
    );
  return {
    minimum,
    on_invalid_call,
    terms: section((term) => (feedbackOf(term) === null ? term.measure : null)),
    feedback: section(feedbackOf),
  };
}

/** The preset that a definition equals, or else `custom`. */
export function nameOf({ reward_version }: RewardDefinition): string {
  const presets = Object.keys(PRESETS) as Preset[];
  const same = presets.find((preset) => defineReward({ preset }).reward_version === reward_version);
  return same ?? 'custom';
}
