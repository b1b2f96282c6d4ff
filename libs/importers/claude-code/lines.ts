import { z } from 'zod';
import { isObject } from '../../events/conform.js';
import { parseTime } from '../../events/time.js';
import { faultOf, remark } from '../reading/fields.js';

// Claude Code's format is undocumented and grows, so unknown lines, blocks and keys are passed over.

/** Short enough to fit in an event's id with a prefix. */
const id = z.string().min(1).max(200);

const time = z.unknown().transform((value, context) => {
  const parsed = parseTime(value);
  if (parsed === null) context.addIssue('expected an ISO 8601 time');
  return parsed ?? z.NEVER;
});

/** A message's blocks of the given types. A plain string stands for one text block. */
function blocksOf<T extends z.ZodType>(types: string[], block: T): z.ZodType<z.output<T>[]> {
  return z.preprocess((content) => {
    if (typeof content === 'string') return [{ type: 'text', text: content }];
    if (!Array.isArray(content)) return content;
    return (content as unknown[]).filter(
      (item) => isObject(item) && types.includes(item.type as string),
    );
  }, z.array(block));
}

const text = z.object({ type: z.literal('text'), text: z.string() });
const image = z.object({ type: z.literal('image') });
const toolUse = z.object({
  type: z.literal('tool_use'),
  id,
  name: id,
  input: z.unknown().optional(),
});
const toolResult = z.object({
  type: z.literal('tool_result'),
  tool_use_id: id,
  content: blocksOf(['text'], text).nullish(),
  is_error: z.boolean().nullish(),
});

/** A line's place in the tree of a transcript. */
const link = z.object({
  uuid: id,
  parentUuid: id.nullish(),
  isSidechain: z.boolean().nullish(),
  agentId: remark,
});

const spoken = link.extend({
  timestamp: time,
  sessionId: remark,
  cwd: remark,
  gitBranch: remark,
  version: remark,
});

const assistantLine = spoken.extend({
  type: z.literal('assistant'),
  message: z.object({
    id,
    model: id,
    stop_reason: remark,
    content: blocksOf(['text', 'tool_use'], z.discriminatedUnion('type', [text, toolUse])),
  }),
});

const userLine = spoken.extend({
  type: z.literal('user'),
  isMeta: z.boolean().nullish(),
  isCompactSummary: z.boolean().nullish(),
  toolUseResult: z.unknown().optional(),
  message: z.object({
    content: blocksOf(
      ['text', 'image', 'tool_result'],
      z.discriminatedUnion('type', [text, image, toolResult]),
    ),
  }),
});

export type Link = z.infer<typeof link>;
export type AssistantLine = z.infer<typeof assistantLine>;
export type UserLine = z.infer<typeof userLine>;
export type ToolResult = z.infer<typeof toolResult>;

export type Line =
  | AssistantLine
  | UserLine
  /** Says nothing itself, but may be the parent of a message. */
  | (Link & { type: 'link' })
  | { type: 'other' }
  | { type: 'unreadable'; fault: string };

export function parseLine(value: unknown): Line {
  if (!isObject(value) || typeof value.type !== 'string') {
    return { type: 'unreadable', fault: 'not a JSON object with a type' };
  }
  if (value.type !== 'assistant' && value.type !== 'user') {
    const { data } = link.safeParse(value);
    return data ? { ...data, type: 'link' } : { type: 'other' };
  }
  const { data, error } = (value.type === 'user' ? userLine : assistantLine).safeParse(value);
  return data ?? { type: 'unreadable', fault: faultOf(error) };
}

/** Whether a line shows that Claude Code wrote its file. Some files hold no message at all. */
export function isClaudeCodeLine(value: unknown): boolean {
  const marks = ['parentUuid', 'sessionId', 'leafUuid', 'isSnapshotUpdate'];
  return isObject(value) && 'type' in value && marks.some((key) => key in value);
}

export function textsOf(blocks: readonly { type: string; text?: string }[]): string[] {
  return blocks.flatMap(({ text }) => text ?? []);
}
