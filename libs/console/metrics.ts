import { percent, rounded, signed } from '../text/numbers.js';
import type { Mean, MetricsRow, StandardError } from './queries.js';

export interface Metric {
  title: string;
  mean: Mean;
  error: StandardError;
  spell: (value: number) => string;
  /** What it can be. An interval is cut to this. */
  range: [number, number];
}

const SHARE: Pick<Metric, 'spell' | 'range'> = {
  spell: (share) => percent(Number(share.toFixed(3))),
  range: [0, 1],
};

const REWARD: Metric = {
  title: 'Reward',
  mean: 'mean_reward',
  error: 'reward_standard_error',
  spell: (reward) => signed(reward),
  range: [-Infinity, Infinity],
};

const MEASURES: Metric[] = [
  { title: 'Accept rate', mean: 'accept_rate', error: 'accept_rate_standard_error', ...SHARE },
  {
    title: 'Edits kept',
    mean: 'mean_edit_persistence',
    error: 'edit_persistence_standard_error',
    ...SHARE,
  },
  {
    title: 'Dissatisfied',
    mean: 'mean_dissatisfied',
    error: 'dissatisfied_standard_error',
    ...SHARE,
  },
  {
    title: 'Invalid calls an episode',
    mean: 'mean_invalid_tool_calls',
    error: 'invalid_tool_calls_standard_error',
    spell: rounded,
    range: [0, Infinity],
  },
  {
    title: 'Latency',
    mean: 'mean_latency_ms',
    error: 'latency_ms_standard_error',
    spell: (ms) => `${Math.round(ms).toLocaleString('en')} ms`,
    range: [0, Infinity],
  },
];

/** The reward, and each measure that was observed. A count is 0 even where no tool is ever called. */
export function metricsIn(rows: MetricsRow[]): Metric[] {
  const isSeen = ({ mean }: Metric): boolean =>
    rows.some((row) => (mean === 'mean_invalid_tool_calls' ? row[mean] : row[mean] !== null));
  return [REWARD, ...MEASURES.filter(isSeen)];
}

export interface Estimate {
  mean: number;
  /** At 95%. Values that are all alike give none: two accepts of two do not make 100% certain. */
  interval: [low: number, high: number] | null;
}

export function estimateOf(metric: Metric, row: MetricsRow): Estimate | null {
  const [mean, error] = [row[metric.mean], row[metric.error]];
  if (mean === null) return null;
  if (!error) return { mean, interval: null };
  const [least, most] = metric.range;
  return {
    mean,
    interval: [Math.max(least, mean - 1.96 * error), Math.min(most, mean + 1.96 * error)],
  };
}

export function describeEstimate(metric: Metric, row: MetricsRow): string | null {
  const estimate = estimateOf(metric, row);
  if (!estimate) return null;
  const { mean, interval } = estimate;
  return metric.spell(mean) + (interval ? ` [${interval.map(metric.spell).join(', ')}]` : '');
}
