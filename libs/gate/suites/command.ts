import type { Sandbox } from '../../sandbox/sandbox.js';
import { withScratch } from '../../sandbox/scratch.js';
import { TaskError, type Attempt, type Task } from './task.js';

const FENCED = /^ {0,3}```.*\n([^]*?)^ {0,3}```/m;

/** The scratch folder's files: the attempt itself, and the task's with their placeholders filled. */
export function filesFor({ prompt = '', command }: Task, attempt: Attempt): Record<string, string> {
  const { text } = attempt;
  const values = { prompt, answer: text, code: FENCED.exec(text)?.[1] ?? text };
  const fill = (template: string): string =>
    template.replace(/\{\{(prompt|answer|code)\}\}/g, (_, key: keyof typeof values) => values[key]);
  const own = Object.entries(command?.files ?? {}).map(
    ([name, body]) => [name, fill(body)] as const,
  );
  return { 'answer.txt': text, 'answer.json': JSON.stringify(attempt), ...Object.fromEntries(own) };
}

export async function passesCommand(
  task: Task,
  attempt: Attempt,
  sandbox: Sandbox,
  signal: AbortSignal,
): Promise<boolean> {
  const { run: script, timeout: timeoutMs, prints = '' } = task.command!;
  const { exitCode, exceeded, output } = await withScratch(filesFor(task, attempt), (folder) =>
    sandbox.run({ script, folder, timeoutMs }, signal),
  );
  if (exceeded) throw new TaskError(`the command went past its ${exceeded} limit`);
  // The shell's codes for a program that it could not start.
  if (exitCode === 126 || exitCode === 127) {
    throw new TaskError(`the command ended with ${exitCode}: is its program in the sandbox?`);
  }
  return exitCode === 0 && output.includes(prints);
}
