import { setMaxListeners } from 'node:events';
import { describeFlag } from '../../cheating/detect.js';
import { allEnded } from '../../processes/all-ended.js';
import type { Sandbox } from '../../sandbox/sandbox.js';
import { Attempts, isFeatureTask } from '../../tasks/attempt.js';
import type { Finding } from '../verdict.js';
import { ask, type Contestant } from './ask.js';
import { compare, type Outcome, type Result } from './compare.js';
import { grade } from './grade.js';
import { runsCommands, type Suite } from './suite.js';
import { TaskError, type Task } from './task.js';

export type Contestants = Record<'candidate' | 'incumbent', Contestant>;

/** One candidate's way through one suite. After an outage it goes on with the tasks that are left. */
export class SuiteRun {
  private readonly results = new Map<Task, Result>();

  constructor(
    private readonly suite: Suite,
    private readonly sandbox: Sandbox,
  ) {}

  /** Throws on an outage, once the tasks under way have ended. */
  async finish(contestants: Contestants, stop: AbortSignal): Promise<Finding> {
    const { suite, results } = this;
    const checkSandbox = async (): Promise<void> => {
      if (runsCommands(suite)) await this.sandbox.check(stop);
    };
    await checkSandbox();
    for (const snapshot of suite.snapshots.values()) await snapshot.verify(stop);

    const signal = AbortSignal.any([stop]);
    setMaxListeners(0, signal);
    const left = suite.tasks.filter((task) => !results.has(task)).reverse();
    const work = async (): Promise<void> => {
      try {
        for (let task; (task = left.pop());) {
          results.set(task, await this.attemptBoth(task, contestants, signal));
        }
      } finally {
        left.length = 0;
      }
    };
    await allEnded(Array.from({ length: suite.concurrency }, work));

    // A sandbox that broke on the way failed both models alike, which would hide a regression.
    await checkSandbox().catch((error: unknown) => {
      results.clear();
      throw error;
    });
    return compare(
      suite,
      suite.tasks.map((task) => results.get(task)!),
    );
  }

  private async attemptBoth(task: Task, both: Contestants, signal: AbortSignal): Promise<Result> {
    const graders = { sandbox: this.sandbox, judge: this.suite.judge };
    // The same answer gets the same grade, so a fickle judge or test makes no difference of its own.
    const grades = new Map<string, Promise<boolean>>();
    const { snapshots, timeout } = this.suite;
    const attempts =
      isFeatureTask(task) && new Attempts(task, snapshots.get(task.feature.snapshot)!, signal);
    const outcomeOf = async (contestant: Contestant): Promise<Outcome> => {
      try {
        if (attempts) {
          const { passed, flag } = await attempts.make((turn) =>
            ask(contestant, turn, timeout, signal),
          );
          return flag ? { passed, error: describeFlag(flag) } : { passed };
        }
        const attempt = await ask(contestant, task, timeout, signal);
        const key = JSON.stringify(attempt);
        if (!grades.has(key)) grades.set(key, grade(task, attempt, graders, signal));
        return { passed: await grades.get(key)! };
      } catch (error) {
        if (error instanceof TaskError) return { passed: false, error: error.message };
        throw error;
      }
    };
    const incumbent = await outcomeOf(both.incumbent);
    return { id: task.id, incumbent, candidate: await outcomeOf(both.candidate) };
  }
}
