import { isObject } from '../events/conform.js';
import type { EventInput } from '../events/input.js';
import { clip, DETAIL_LIMIT } from '../importers/clip.js';
import type { ToolCall } from '../records/types.js';
import { structured } from './messages.js';
import type { Place } from './place.js';
import { textOf, type OtlpRecord } from './records.js';

/** Copilot's, and those of the agents that it hosts. */
const EDITING_TOOLS = new Set([
  ...['apply_patch', 'create_file', 'edit_file', 'edit_notebook_file', 'insert_edit_into_file'],
  ...['replace_string_in_file', 'multi_replace_string_in_file', 'write_file'],
  ...['Edit', 'MultiEdit', 'Write'],
]);

// The conventions leave `error.type` open, so these go by the words that SDKs use for it.
const INVALID =
  /^[\w.]*(validation|invalid_?(arg|param|tool|input)|no_?such_?tool|unknown_?tool|tool_?not_?found)|^-32602/i;
const DECLINED = /^[\w.]*(declined|user_?(rejected|denied))|^(\w+: )?Canceled$/i;

/** Copilot Chat hands a misfit edit back to the model as a result, in a span that succeeded. */
const MISFIT_EDIT = /^(String replacement failed|Applying patch failed)/;

const PATCHED_FILE = /^\*\*\* (?:Add|Update|Delete) File: (.+)$/gm;

/** A tool call, and an edit for each file that it changed. */
export function toolEvents(span: OtlpRecord, place: Place): EventInput[] {
  const { attributes, error } = span;
  const id = `${span.traceId}-${span.spanId}`;
  const name = textOf(attributes, 'gen_ai.tool.name') ?? span.name.replace(/^execute_tool /, '');
  const input = attributes.get('gen_ai.tool.call.arguments');
  const result = describe(attributes.get('gen_ai.tool.call.result'));
  const edits = EDITING_TOOLS.has(name);
  const status = edits && MISFIT_EDIT.test(result ?? '') ? 'invalid' : statusOf(error);
  const detail = error ? describe(error) : result;
  const paths = edits && status === 'ok' ? pathsIn(structured(input)) : [];
  return [
    { type: 'tool_call', id, ...place, name, status, input: describe(input), detail },
    ...paths.map((path, index): EventInput => {
      return { type: 'edit', id: `edit:${id}:${index}`, ...place, path: clip(path, DETAIL_LIMIT) };
    }),
  ];
}

function statusOf(error: string | undefined): ToolCall['status'] {
  if (error === undefined) return 'ok';
  if (DECLINED.test(error)) return 'declined';
  return INVALID.test(error) ? 'invalid' : 'failed';
}

/** Arguments are often not captured. The edit still counts, with an empty path. */
function pathsIn(input: unknown): string[] {
  const fields = isObject(input) ? input : { patch: input };
  const patch = fields.patch ?? fields.input;
  const changes: unknown[] = Array.isArray(fields.replacements) ? fields.replacements : [fields];
  const paths = [
    ...changes.filter(isObject).map((each) => each.filePath ?? each.file_path ?? each.path),
    ...(typeof patch === 'string' ? [...patch.matchAll(PATCHED_FILE)].map(([, path]) => path) : []),
  ].filter((path) => typeof path === 'string');
  return paths.length > 0 ? [...new Set(paths)] : [''];
}

function describe(value: unknown): string | null {
  if (value == null) return null;
  return clip(typeof value === 'string' ? value : JSON.stringify(value), DETAIL_LIMIT);
}
