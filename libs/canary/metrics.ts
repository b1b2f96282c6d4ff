import type { ReleaseSettings } from '../release/settings.js';

export type Guardrail = keyof ReleaseSettings['canary']['margins'];
export type Monitor = keyof ReleaseSettings['monitors'];
export type MetricName = Guardrail | Monitor | 'trained_reward';

export interface Metric {
  /** Its value in one row of `episode_rewards`. Null where it was not observed. */
  sql: string;
  worse: 'lower' | 'higher' | 'either';
  /** Its tail is long, so it is averaged as a logarithm, and its changes are ratios. */
  isRatio?: true;
}

const WAS_JUDGED = "ifNull(suggestion_outcome, '') != 'superseded'";

/** A candidate must show that it is no worse in any of these. */
export const GUARDRAILS: Record<Guardrail, Metric> = {
  reward: { sql: `if(${WAS_JUDGED}, reward, NULL)`, worse: 'lower' },
  edit_persistence: { sql: 'edit_persistence', worse: 'lower' },
  dissatisfied: { sql: 'dissatisfied', worse: 'higher' },
  latency: {
    sql: 'if(latency_ms IS NULL, NULL, log(greatest(latency_ms, 1)))',
    worse: 'higher',
    isRatio: true,
  },
};

/** What a model does, whatever it is paid. These are the ways in which rewards get hacked. */
const MONITORS: Record<Monitor, Metric> = {
  invalid_calls: { sql: 'invalid_tool_calls > 0', worse: 'higher' },
  edit_rate: { sql: 'edits > 0', worse: 'lower' },
  question_only: { sql: "edits = 0 AND ifNull(reply, '') = 'question'", worse: 'higher' },
  silence: {
    sql: `if(suggestion_outcome IS NULL,
      ifNull(reply, '') = 'empty' AND edits + tool_calls = 0, suggestion_outcome = 'not_shown')`,
    worse: 'higher',
  },
  length: { sql: 'log(nullIf(completion_length, 0))', worse: 'either', isRatio: true },
  failed_calls: { sql: "ifNull(excluded_reason, '') = 'upstream_error'", worse: 'higher' },
  excluded: { sql: 'excluded_reason IS NOT NULL', worse: 'higher' },
};

export const METRICS: Record<MetricName, Metric> = {
  ...GUARDRAILS,
  ...MONITORS,
  /** A hack can hide in what is left out, so a collapse is held against what the trainer sees. */
  trained_reward: { sql: 'if(excluded_reason IS NULL, reward, NULL)', worse: 'lower' },
};

export const METRIC_NAMES = Object.keys(METRICS) as MetricName[];

export const isGuardrail = (name: string): name is Guardrail => name in GUARDRAILS;
export const isMonitor = (name: string): name is Monitor => name in MONITORS;

/** Null for a metric that is only shown. */
export function limitOf({ canary, monitors }: ReleaseSettings, name: MetricName): number | null {
  if (isGuardrail(name)) return canary.margins[name];
  return isMonitor(name) ? monitors[name] : null;
}
