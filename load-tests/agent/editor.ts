// The simulated product: an editor that gives its model one tool, and ends the turn after one reply.
import { z } from 'zod';
import type { ChatReply } from '../../libs/client/client.js';
import type { Chat } from '../../libs/model/tokenizer.js';
import { jsonOf } from '../../libs/text/json.js';
import type { Task } from './tasks.js';

const insertion = z.strictObject({
  after: z.int().min(0).describe('the number of the line that the new one follows'),
  text: z.string().describe('the new line, without its indentation'),
});

export type Insertion = z.output<typeof insertion>;

export const TOOL = {
  type: 'function',
  function: {
    name: 'insert',
    description: 'Adds a line to the open file.',
    parameters: z.toJSONSchema(insertion),
  },
};

/** What a reply comes to. `nothing` is silence, or words that ask nothing. */
export type Act = ({ type: 'edit' } & Insertion) | { type: 'question' | 'broken_call' | 'nothing' };

export function chatOf({ file, request }: Task): Chat {
  return { messages: [{ role: 'user', content: file + request }], tools: [TOOL] };
}

export function actOf({ content, tool_calls }: ChatReply): Act {
  const call = tool_calls?.[0]?.function;
  if (call) {
    const { data } = insertion.safeParse(jsonOf(call.arguments));
    const isValid = data && call.name === TOOL.function.name;
    return isValid ? { type: 'edit', ...data } : { type: 'broken_call' };
  }
  // The server leaves a call that it cannot parse in the text.
  if (content?.includes('<tool_call>')) return { type: 'broken_call' };
  return { type: content?.includes('?') ? 'question' : 'nothing' };
}

/** A line that follows one past the end goes last. */
export function insert(file: string, { after, text }: Insertion): string {
  const lines = file.trimEnd().split('\n');
  return `${lines.toSpliced(after, 0, `  ${text}`).join('\n')}\n`;
}
