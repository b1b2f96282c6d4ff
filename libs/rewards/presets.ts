import type { Measure } from './measures.js';

interface PresetSettings {
  minimum: number;
  terms: Partial<
    Record<Measure, { weight: number; missing: number; scale?: number; least?: number }>
  >;
}

export const PRESETS = {
  /**
   * A kept edit earns twice what a complaint costs, so trying beats asking when the chance of
   * success is above one in three. A turn with no follow-up counts as an average one: about a fifth
   * of real follow-ups are dissatisfied. An edit earns in full from about one line. The smallest
   * earns more than a question that gets a calm answer, and less than an attempt at even odds.
   */
  agent: {
    minimum: -2,
    terms: {
      edit_persistence: { weight: 1, missing: 0, scale: 80, least: 0.15 },
      dissatisfied: { weight: -0.5, missing: 0.2 },
      invalid_tool_calls: { weight: -0.25, missing: 0 },
      declined_tool_calls: { weight: -0.25, missing: 0 },
    },
  },
  /** A suggestion pays when its chance of being accepted is above one in four. */
  tab: {
    minimum: -0.25,
    terms: {
      accepted: { weight: 0.75, missing: 0 },
      rejected: { weight: -0.25, missing: 0 },
    },
  },
} satisfies Record<string, PresetSettings>;

export type Preset = keyof typeof PRESETS;
