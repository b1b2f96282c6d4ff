import { z } from 'zod';
import { gradeFile } from './grade.js';
import type { Workspace } from './workspace.js';

export interface ToolResult {
  status: 'ok' | 'failed';
  /** What the model is shown. */
  output: string;
}

interface Tool {
  declaration: { type: 'function'; function: { name: string; [key: string]: unknown } };
  use(input: unknown, workspace: Workspace, signal: AbortSignal): Promise<ToolResult>;
}

function tool<Shape extends z.ZodRawShape>(
  name: string,
  description: string,
  shape: Shape,
  use: (
    input: z.output<z.ZodObject<Shape>>,
    workspace: Workspace,
    signal: AbortSignal,
  ) => Promise<ToolResult>,
): Tool {
  const schema = z.object(shape);
  const { $schema, ...parameters } = z.toJSONSchema(schema);
  return {
    declaration: { type: 'function', function: { name, description, parameters } },
    use: (input, workspace, signal) => use(schema.parse(input), workspace, signal),
  };
}

const SHOWN_CHARACTERS = 8000;
const FAILURES_NAMED = 10;

function clipped(text: string): string {
  if (text.length <= SHOWN_CHARACTERS) return text;
  const half = SHOWN_CHARACTERS / 2;
  const gap = `\n[${text.length - SHOWN_CHARACTERS} characters left out]\n`;
  return (text.slice(0, half) + gap + text.slice(-half)).toWellFormed();
}

const failed = (output: string): ToolResult => ({ status: 'failed', output });

export const TOOLS = [
  tool(
    'shell',
    'Runs a shell command at the top of the repository, and gives its output.',
    { command: z.string() },
    async ({ command }, { snapshot, folder }, signal) => {
      const { exitCode, exceeded, output } = await snapshot.run(folder, command, signal);
      if (exitCode === 0) return { status: 'ok', output: clipped(output) };
      const end = exceeded
        ? `went past its ${exceeded} limit`
        : `ended with ${exitCode ?? 'a signal'}`;
      return failed(`${clipped(output)}\n[the command ${end}]`);
    },
  ),
  tool(
    'edit',
    'Replaces the text `old`, which must occur exactly once in the file, with `new`.',
    { path: z.string(), old: z.string(), new: z.string() },
    async (edit, workspace) => {
      const { path } = workspace.feature;
      if (workspace.pathOf(edit.path) !== path) return failed(`Only ${path} can be edited.`);
      const text = await workspace.read();
      const asWritten = (part: string): string =>
        text.includes('\r\n') ? part.replace(/\r?\n/g, '\r\n') : part;
      const parts = edit.old === '' ? [text] : text.split(asWritten(edit.old));
      if (parts.length !== 2) return failed(`\`old\` occurs ${parts.length - 1} times in ${path}.`);
      await workspace.write(parts.join(asWritten(edit.new)));
      return { status: 'ok', output: `Edited ${path}.` };
    },
  ),
  tool(
    'test',
    'Runs the tests, as they will be run at the end.',
    {},
    async (_, workspace, signal) => {
      const { snapshot, feature } = workspace;
      const grade = await gradeFile(snapshot, feature, await workspace.read(), signal);
      if (grade.failed.length === 0) return { status: 'ok', output: 'All tests pass.' };
      if (grade.run.exceeded) return failed('The tests did not end in time.');
      const named = grade.failed.slice(0, FAILURES_NAMED).map((name) => `- ${name}\n`);
      return failed(
        `${grade.run.output}\nTests not passing: ${grade.failed.length}\n${named.join('')}`,
      );
    },
  ),
];
