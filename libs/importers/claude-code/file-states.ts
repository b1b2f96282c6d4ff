import { z } from 'zod';
import { applySteps } from '../turns/steps.js';
import type { FileChange } from '../turns/turn.js';

/** The Read tool cuts lines at this length, and does not say so. */
const READ_LINE_LIMIT = 2000;

const replacement = z.object({
  old_string: z.string(),
  new_string: z.string(),
  replace_all: z.boolean().optional(),
});

const editResult = z.object({
  type: z.string().optional(),
  originalFile: z.string().nullish(),
  originalFileContents: z.string().nullish(),
  userModified: z.boolean().optional(),
});

const editInput = z.union([
  z.object({ content: z.string() }),
  z.object({ edits: z.array(replacement) }),
  replacement.transform((edit) => ({ edits: [edit] })),
]);

const readResult = z.object({
  type: z.literal('text'),
  file: z.object({
    filePath: z.string(),
    content: z.string(),
    startLine: z.literal(1),
    numLines: z.number(),
    totalLines: z.number(),
  }),
});

/** The file around an applied Edit, MultiEdit or Write, as far as its result records it. */
export function fileChange(input: unknown, toolUseResult: unknown): FileChange {
  const result = editResult.safeParse(toolUseResult).data;
  const edit = editInput.safeParse(input).data;
  const before =
    result?.type === 'create'
      ? null
      : (result?.originalFile ?? result?.originalFileContents ?? undefined);

  // What the user altered before approving is not the assistant's text.
  if (!edit || result?.userModified) return { before };
  if ('content' in edit) return { before, after: edit.content, steps: [{ whole: edit.content }] };
  const steps = edit.edits.map((e) => ({
    from: e.old_string,
    to: e.new_string,
    all: e.replace_all,
  }));
  const after = applySteps(before, steps);
  // An original that the edit does not fit is not the file's real text.
  return after === undefined ? { steps } : { before, after, steps };
}

/** The file that a Read showed, if it showed all of it. */
export function fileRead(toolUseResult: unknown): { path: string; text: string } | undefined {
  const file = readResult.safeParse(toolUseResult).data?.file;
  if (!file || file.numLines !== file.totalLines) return undefined;
  if (file.content.split('\n').some((line) => line.length >= READ_LINE_LIMIT)) return undefined;
  return { path: file.filePath, text: file.content };
}
