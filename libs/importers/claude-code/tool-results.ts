export interface Outcome {
  status: 'ok' | 'failed' | 'invalid' | 'declined';
  /** What the user said in declining the call. */
  words?: string;
}

export const EDITING_TOOLS: ReadonlySet<string> = new Set(['Edit', 'MultiEdit', 'Write']);

// The other calls of a declined reply get "doesn't want to take this action right now". Nobody was
// asked about those, so they merely failed.
const DECLINED = /^The user doesn't want to proceed with this tool use/;
const WORDS = /(?:the user said|following reason for the rejection):([^]*)/;

const INVALID_CALL = /^(InputValidationError|No such tool available|MCP error -32602)/;
const INVALID_EDIT = [
  /^String (to replace )?not found in file/,
  /^Found \d+ matches of the string to replace/,
  /^File has not been read yet/,
  /^File does not exist/,
  /^No changes to make/,
  /^Cannot create new file - file already exists/,
];

/**
 * `is_error` mostly marks a shell's exit code, so the text decides whose fault it was. Patterns
 * hold only at its start: a command's output may quote any of them.
 */
export function classifyResult(tool: string, isError: boolean, text: string): Outcome {
  if (!isError) return { status: 'ok' };
  const message = text.replace(/^\s*(<tool_use_error>)?(Error: )?/, '');
  if (DECLINED.test(message))
    return { status: 'declined', words: WORDS.exec(message)?.[1]?.trim() };
  const invalid =
    INVALID_CALL.test(message) ||
    (EDITING_TOOLS.has(tool) && INVALID_EDIT.some((pattern) => pattern.test(message)));
  return { status: invalid ? 'invalid' : 'failed' };
}
