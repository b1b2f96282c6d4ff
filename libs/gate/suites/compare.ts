import { pairedChange } from '../../stats/paired.js';
import { counted, signed } from '../../text/numbers.js';
import type { Finding } from '../verdict.js';

export interface Outcome {
  passed: boolean;
  /** Why there was nothing to grade, or no grade. */
  error?: string;
}

/** How both models did on one task. */
export interface Result {
  id: string;
  candidate: Outcome;
  incumbent: Outcome;
}

const NAMED = 3;

const points = (share: number): string => signed(100 * share, 1);

/**
 * A suite fails a candidate that is significantly worse, and by more than the margin. It passes one
 * that is shown to be no worse than the margin. It also fails one with nothing but errors. Of any
 * other it cannot tell.
 */
export function compare(
  { name, margin }: { name: string; margin: number },
  results: Result[],
): Finding {
  const count = (test: (result: Result) => unknown): number => results.filter(test).length;
  const lost = results.filter((each) => each.incumbent.passed && !each.candidate.passed);
  const gained = count((each) => each.candidate.passed && !each.incumbent.passed);
  const tasks = results.length;
  const { change, low, high } = pairedChange({ pairs: tasks, lost: lost.length, gained });
  const measurements = {
    tasks,
    passed: count((each) => each.candidate.passed),
    incumbent_passed: count((each) => each.incumbent.passed),
    errors: count((each) => each.candidate.error),
    incumbent_errors: count((each) => each.incumbent.error),
    lost: lost.length,
    gained,
    change,
    low,
    high,
    margin,
  };
  const { passed, incumbent_passed } = measurements;
  const summary =
    `suite ${name}: passed ${passed} of ${tasks} against the incumbent's ${incumbent_passed}, ` +
    `${points(change)} points (95%: ${points(low)} to ${points(high)})`;
  const say = (verdict: Finding['verdict'], conclusion: string): Finding => {
    const reason = [summary, conclusion, ...describeErrors(results)].join(', ');
    return { verdict, reason, measurements };
  };

  const limit = `the margin of ${Number((100 * margin).toFixed(2))} points`;
  // Had the incumbent only errors too, a suite that never ran would let every candidate through.
  if (measurements.errors === tasks) return say('fail', 'since no task could be graded');
  if (passed + incumbent_passed === 0)
    return say('unknown', 'which tells nothing: check the tasks');
  if (high < 0 && change < -margin) {
    const named = lost.slice(0, NAMED).map(({ id }) => `"${id}"`);
    return say(
      'fail',
      `worse by more than ${limit}, as on ${new Intl.ListFormat('en-GB').format(named)}`,
    );
  }
  if (low >= -margin) return say('pass', `within ${limit}`);
  return say('unknown', `too few tasks to tell whether it is within ${limit}`);
}

function describeErrors(results: Result[]): string[] {
  return (['candidate', 'incumbent'] as const).flatMap((side) => {
    const errored = results.filter((result) => result[side].error);
    const [first] = errored;
    if (!first) return [];
    const errors = counted(errored.length, 'error');
    return [
      `with ${errors} of the ${side} counted as failed ("${first.id}": ${first[side].error!})`,
    ];
  });
}
