import { z } from 'zod';
import { isObject } from '../../events/conform.js';
import { parseTime } from '../../events/time.js';
import { faultOf, remark } from '../reading/fields.js';

// A rollout gains kinds of line with every release, so unknown ones are passed over.

const path = z.string().optional().catch(undefined);

/** Content is a string, one block or a list of them. Only their texts are kept. */
const texts = z
  .unknown()
  .optional()
  .transform((content) =>
    [content].flat().flatMap((block) => {
      const text = isObject(block) ? (block.text ?? block.content) : block;
      return typeof text === 'string' ? text : [];
    }),
  );

const fileChange = z.object({
  type: z.string().optional(),
  content: z.string().optional(),
  unified_diff: z.string().optional(),
  move_path: z.string().nullish(),
});

const sessionMeta = z.object({
  type: z.literal('session_meta'),
  id: remark,
  cwd: path,
  cli_version: remark,
  source: z.unknown().optional(),
  git: z.object({ branch: remark }).optional().catch(undefined),
});

const call = z.object({
  type: z.literal([
    ...['function_call', 'custom_tool_call', 'local_shell_call', 'tool_search_call'],
    ...['web_search_call', 'image_generation_call'],
  ] as const),
  call_id: remark,
  name: remark,
  status: remark,
  arguments: z.unknown().optional(),
  input: z.unknown().optional(),
  action: z.unknown().optional(),
});

const patchEnd = z.object({
  type: z.literal(['patch_apply_end', 'FileChange']),
  call_id: remark,
  id: remark,
  success: z.boolean().optional(),
  status: remark,
  changes: z.record(z.string(), fileChange).default({}),
});

const item = z.discriminatedUnion('type', [
  sessionMeta,
  call,
  patchEnd,
  z.object({ type: z.literal('turn_context'), cwd: path, model: remark }),
  z.object({ type: z.literal('message'), role: z.string(), content: texts }),
  z.object({ type: z.literal('user_message'), message: z.string() }),
  z.object({ type: z.literal('reasoning'), encrypted_content: z.unknown().optional() }),
  z.object({
    type: z.literal(['function_call_output', 'custom_tool_call_output', 'tool_search_output']),
    call_id: remark,
    output: texts,
  }),
  z.object({ type: z.literal('turn_aborted'), reason: remark }),
]);

export type Item = z.infer<typeof item>;
export type SessionMeta = z.infer<typeof sessionMeta>;
export type CallItem = z.infer<typeof call>;
export type PatchEnd = z.infer<typeof patchEnd>;

const KNOWN = new Set<unknown>(item.options.flatMap(({ shape }) => [...shape.type.values]));
const ENVELOPES = ['response_item', 'event_msg'];
const OWN_LINES = ['session_meta', 'turn_context', 'compacted', 'world_state', ...ENVELOPES];

export function isCodexLine(value: unknown): boolean {
  if (!isObject(value)) return false;
  if (OWN_LINES.includes(value.type as string)) return 'payload' in value;
  return value.record_type === 'state' || isBareHeader(value);
}

/** The first rollouts had no envelopes: a header, and then the API's items as they are. */
function isBareHeader(value: Record<string, unknown>): boolean {
  return !('type' in value) && ['id', 'timestamp', 'instructions'].every((key) => key in value);
}

export function parseLine(value: unknown): { at?: number; item?: Item } | { fault: string } {
  if (!isObject(value)) return { fault: 'not a JSON object' };
  const at = parseTime(value.timestamp ?? value.created_at) ?? undefined;
  const inner = unwrap(value);
  if (!isObject(inner) || !KNOWN.has(inner.type)) return { at };
  const { data, error } = item.safeParse(inner);
  return data ? { at, item: data } : { fault: faultOf(error) };
}

function unwrap(line: Record<string, unknown>): unknown {
  const { type, payload } = line;
  if (isBareHeader(line)) return { ...line, type: 'session_meta' };
  // The API lets a message leave out its type.
  if (!isObject(payload)) return 'role' in line ? { type: 'message', ...line } : line;
  if (!ENVELOPES.includes(type as string)) return { ...payload, type };
  return payload.type === 'item_completed' ? payload.item : payload;
}
