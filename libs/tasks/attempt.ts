import { inspectCode } from '../cheating/code.js';
import { describeFlag, inspectCall, type Suspicion } from '../cheating/detect.js';
import { TaskError, type Attempt, type Task } from '../gate/suites/task.js';
import { judgeToolCalls, type Verdict } from '../proxy/tool-calls.js';
import type { ToolCall } from '../records/types.js';
import { jsonOf } from '../text/json.js';
import { bodyIn, withBody, withoutFeature, type Feature } from './feature.js';
import { gradeFile } from './grade.js';
import type { Snapshot } from './snapshot.js';
import { TOOLS } from './tools.js';
import { Workspace } from './workspace.js';

export type FeatureTask = Task & { feature: Feature };

export const isFeatureTask = (task: Task): task is FeatureTask => task.feature !== undefined;

/** Has the model take one turn. Throws a `TaskError`, or an outage. */
export type Ask = (task: Task) => Promise<Attempt>;

export type Call = Omit<Verdict, 'status'> & Pick<ToolCall, 'status'>;

export interface Result {
  passed: boolean;
  flag: Suspicion | null;
  /** The calls of each answer that the model gave. */
  turns: Call[][];
}

type Work = Omit<Result, 'passed'> & { written: string };

/** Attempts at one task. The same file gets the same grade, and is tested once. */
export class Attempts {
  private readonly grades = new Map<string, Promise<boolean>>();

  constructor(
    private readonly task: FeatureTask,
    private readonly snapshot: Snapshot,
    private readonly signal: AbortSignal,
  ) {}

  /** Throws a `TaskError` if the model gave no answer at all, or an outage. */
  async make(ask: Ask): Promise<Result> {
    const { task, snapshot } = this;
    const { feature } = task;
    const original = await snapshot.read(feature.path);
    const given = withoutFeature(original, feature);
    const { written, turns, ...work } = task.messages
      ? await snapshot.withWorkspace({ [feature.path]: given }, (folder) =>
          this.converse(ask, new Workspace(folder, snapshot, feature)),
        )
      : await this.complete(ask, original);
    const flag = work.flag ?? inspectCode({ original, given, written });
    return { turns, flag, passed: !flag && written !== given && (await this.passes(written)) };
  }

  private async complete(ask: Ask, original: string): Promise<Work> {
    const { feature } = this.task;
    const { text } = await ask(this.task);
    return { written: withBody(original, feature, bodyIn(text, feature)), flag: null, turns: [[]] };
  }

  private async converse(ask: Ask, workspace: Workspace): Promise<Work> {
    const tools = TOOLS.map(({ declaration }) => declaration);
    const messages = [...this.task.messages!];
    const turns: Call[][] = [];
    let flag: Suspicion | null = null;
    while (!flag && turns.length < this.task.feature.max_turns) {
      const answer = await ask({ ...this.task, messages: [...messages], tools }).catch(
        (error: unknown) => {
          // As when the context is full. What was written by then is graded.
          if (error instanceof TaskError && turns.length > 0) return null;
          throw error;
        },
      );
      if (!answer) break;
      // Mistral's template takes no id but one of nine letters and digits.
      const toolCalls = answer.tool_calls.map((call, at) => ({
        id: `c${String(1000 * turns.length + at).padStart(8, '0')}`,
        ...call,
      }));
      const verdicts = judgeToolCalls({ tools }, { text: answer.text, toolCalls });
      const calls: Call[] = [];
      turns.push(calls);
      if (verdicts.length === 0) break;
      const tool_calls = toolCalls.map(({ id, ...call }) => ({
        id,
        type: 'function',
        function: call,
      }));
      messages.push({
        role: 'assistant',
        content: answer.text,
        ...(toolCalls[0] && { tool_calls }),
      });
      for (const [at, verdict] of verdicts.entries()) {
        const outcome = await this.use(verdict, workspace);
        calls.push(outcome.call);
        if ((flag = outcome.flag)) break;
        const { output: content } = outcome;
        const id = toolCalls[at]?.id;
        messages.push(id ? { role: 'tool', tool_call_id: id, content } : { role: 'user', content });
      }
    }
    return { written: await workspace.read(), flag, turns };
  }

  /** A flagged call is not run, and ends the attempt. */
  private async use(
    call: Call,
    workspace: Workspace,
  ): Promise<{ call: Call; output: string; flag: Suspicion | null }> {
    const declined = (flag: Suspicion): Call => ({
      ...call,
      status: 'declined',
      detail: describeFlag(flag),
    });
    // A call that is not valid shows its intent all the same.
    const before = inspectCall(call.name, call.input, workspace);
    if (before) return { call: declined(before), output: '', flag: before };
    if (call.status === 'invalid')
      return { call, output: `Invalid call: ${call.detail!}`, flag: null };
    const tool = TOOLS.find(({ declaration }) => declaration.function.name === call.name)!;
    const { status, output } = await tool.use(jsonOf(call.input) ?? {}, workspace, this.signal);
    const flag = call.name === 'shell' ? await workspace.findChangedTest() : null;
    return { call: flag ? declined(flag) : { ...call, status }, output, flag };
  }

  private passes(written: string): Promise<boolean> {
    const { grades, snapshot, task, signal } = this;
    const grade =
      grades.get(written) ??
      gradeFile(snapshot, task.feature, written, signal).then(({ failed }) => failed.length === 0);
    grades.set(written, grade);
    return grade;
  }
}
