import type { JudgeSettings } from '../../judge/settings.js';
import type { Sandbox } from '../../sandbox/sandbox.js';
import { passesCommand } from './command.js';
import { passesJudge } from './judged.js';
import { matches } from './match.js';
import type { Attempt, Task } from './task.js';

export interface Graders {
  sandbox: Sandbox;
  judge: JudgeSettings | undefined;
}

/** Whether an attempt passes each of its task's graders. Throws a `TaskError`, or an outage. */
export async function grade(
  task: Task,
  attempt: Attempt,
  { sandbox, judge }: Graders,
  signal: AbortSignal,
): Promise<boolean> {
  if (task.match && !matches(task.match, attempt)) return false;
  if (task.command && !(await passesCommand(task, attempt, sandbox, signal))) return false;
  return !task.judge || passesJudge(task, attempt, judge!, signal);
}
