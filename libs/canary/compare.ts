import type { Comparison } from '../records/types.js';
import type { ReleaseSettings } from '../release/settings.js';
import { clusteredMean } from '../stats/clustered.js';
import type { Estimate } from '../stats/estimate.js';
import { anyLook, difference, intervalOf, ONE_LOOK, relativeChange } from '../stats/sequential.js';
import type { ArmEvidence } from './evidence.js';
import { isGuardrail, limitOf, METRIC_NAMES, METRICS, type MetricName } from './metrics.js';

export type Control = 'incumbent' | 'holdback';

export interface Rules {
  settings: ReleaseSettings;
  /** Each of a canary's stages is a new chance of a false alarm, so they share the allowance. */
  stages: number;
  /** A promoted checkpoint is watched for good, and was allowed a harm within the margin. */
  isPromoted?: boolean;
  /** For a reading that was planned ahead. It narrows the intervals, and changes no finding. */
  isOneLook?: boolean;
}

/** Every guardrail must pass, so passing needs no correction for their number. */
const PASS_ALPHA = 0.05;
/** Any guardrail can fail. Four of them, on one side, against two controls, come to 4%. */
const ALARM_ALPHA = 0.01;
/** What the interval of a metric with no limit is narrowest for. */
const USUAL_SCALE = 0.05;

/** One row for each metric that both arms have observed in at least two units. */
export function compareArms(
  subject: ArmEvidence,
  control: ArmEvidence,
  against: Control,
  rules: Rules,
): Comparison[] {
  return METRIC_NAMES.flatMap((metric) => {
    const [own, other] = [subject.sums[metric], control.sums[metric]];
    const fewest = Math.min(own.units, other.units);
    if (fewest < 2) return [];
    const limit = limitOf(rules.settings, metric);
    // The two rewards are read alike, or one verdict could call them surely lower and held.
    const isReward = metric === 'reward' || metric === 'trained_reward';
    const scale = onScale(
      metric,
      limitOf(rules.settings, isReward ? 'reward' : metric) ?? USUAL_SCALE,
    );
    // A reward is in the team's own unit. Its level and its margin are the hints at its range.
    const range = isReward ? Math.max(1, Math.abs(other.wm / other.w), 5 * scale) : 1;
    const [a, b] = [clusteredMean(own, range), clusteredMean(other, range)];
    const change = difference(a, b);
    const width = rules.isOneLook ? ONE_LOOK : anyLook(change.standard_error, scale, PASS_ALPHA);
    const isEnough = fewest >= rules.settings.canary.min_units;
    const found = isEnough ? findingOf(metric, change, scale, rules) : 'undecided';
    return {
      metric,
      against,
      units: own.units,
      control_units: other.units,
      ...(METRICS[metric].isRatio ? asRatio : asDifference)(a, b, width),
      limit,
      finding: limit === null ? 'unchecked' : found,
    };
  });
}

/**
 * A candidate's guardrail is harmed when it is surely worse, and by the best guess past its margin.
 * Learning is meant to change behaviour, so a monitor speaks only when the change is surely past its
 * limit. What is `suspect` proves nothing, and only makes a stage wait for more.
 */
function findingOf(metric: MetricName, change: Estimate, limit: number, rules: Rules): string {
  const { mean, standard_error } = change;
  const worseBy = { higher: mean, lower: -mean, either: Math.abs(mean) }[METRICS[metric].worse];
  const doubt = (alpha: number): number => standard_error * anyLook(standard_error, limit, alpha);
  const isBeyond =
    isGuardrail(metric) && !rules.isPromoted
      ? worseBy > Math.max(limit, doubt(ALARM_ALPHA / rules.stages))
      : worseBy - doubt(PASS_ALPHA) > limit;
  if (isBeyond) return 'beyond';
  if (worseBy > Math.max(limit, ONE_LOOK * standard_error)) return 'suspect';
  return worseBy + doubt(PASS_ALPHA) < limit ? 'within' : 'undecided';
}

function onScale(metric: MetricName, limit: number): number {
  return METRICS[metric].isRatio ? Math.log1p(limit) : limit;
}

type Figures = Omit<Comparison, 'metric' | 'against' | `${string}units` | 'limit' | 'finding'>;

function asDifference(a: Estimate, b: Estimate, width: number): Figures {
  const change = difference(a, b);
  const relative = relativeChange(a, b, width);
  return {
    value: a.mean,
    control: b.mean,
    change: change.mean,
    ...intervalOf(change, width),
    relative_change: relative?.change ?? null,
    relative_low: relative?.low ?? null,
    relative_high: relative?.high ?? null,
  };
}

/** With very few units, a bound's exponential would overflow. */
const fromLog = (value: number): number => Math.expm1(Math.min(value, 20));

function asRatio(a: Estimate, b: Estimate, width: number): Figures {
  const logs = difference(a, b);
  const bounds = intervalOf(logs, width);
  const [change, low, high] = [fromLog(logs.mean), fromLog(bounds.low), fromLog(bounds.high)];
  const relative = { relative_change: change, relative_low: low, relative_high: high };
  return { value: Math.exp(a.mean), control: Math.exp(b.mean), change, low, high, ...relative };
}
