import { Counter, Histogram, type Registry } from 'prom-client';
import { OMISSIONS } from '../../libs/judge/judge.js';

interface JudgeMetrics {
  outcomes: Counter;
  failures: Counter;
  delay: Histogram;
}

/** Registered only where a judge runs. */
export function judgeMetrics(registry: Registry): JudgeMetrics {
  const registers = [registry];
  const outcomes = new Counter({
    name: 'onpolicy_judge_follow_ups_total',
    help: 'Follow-ups that the judge is done with.',
    labelNames: ['outcome'],
    registers,
  });
  const failures = new Counter({
    name: 'onpolicy_judge_request_failures_total',
    help: "Requests to the judge's model that failed.",
    registers,
  });
  const delay = new Histogram({
    name: 'onpolicy_judge_delay_seconds',
    help: "From a follow-up's arrival to its verdict.",
    buckets: [1, 5, 15, 60, 300, 1800, 4 * 3600],
    registers,
  });
  for (const outcome of ['judged', ...OMISSIONS]) outcomes.inc({ outcome }, 0);
  return { outcomes, failures, delay };
}
