// An inference's recorded texts, read as a prompt and its answer.
import { z } from 'zod';
import { CUT } from '../importers/clip.js';
import { message, type Message } from '../model/sampling/messages.js';
import { jsonOf } from '../text/json.js';

export interface Recorded {
  prompt_text: string | null;
  completion_text: string | null;
  finish_reason: string | null;
  /** From the `tool_call` events that name the inference. */
  calls: [name: string, input: string | null][];
}

export interface Exchange {
  prompt: string | Message[];
  answer: Message;
}

/** Why an inference gives no example. */
export type Fault = 'no_text' | 'clipped' | 'unfinished' | 'unusable_chat' | 'chat_prompt';

/** It matches a chat that was cut short, too. */
const CHAT = /^\s*\[\s*\{\s*"(role|content|name)"\s*:/;
const TOKEN_IDS = /^\[\d[\d,]*\]$/;
const CLIPPED = JSON.stringify(CUT).slice(1, -1);
const UNFINISHED = ['cancelled', 'abort', 'error'];

/** A template can only go on from a user's message or a tool's result. */
const chat = z.array(message).refine((all) => ['user', 'tool'].includes(all.at(-1)?.role ?? ''));

export function readExchange(recorded: Recorded): Exchange | Fault {
  const { prompt_text, completion_text, finish_reason } = recorded;
  if (!prompt_text || TOKEN_IDS.test(prompt_text)) return 'no_text';
  if (UNFINISHED.includes(finish_reason ?? '')) return 'unfinished';

  const isChat = CHAT.test(prompt_text) && prompt_text.includes('"role"');
  const prompt = isChat ? chat.safeParse(jsonOf(prompt_text)).data : prompt_text;
  // A plain completion spells out its own calls.
  const tool_calls = isChat ? callsOf(recorded) : [];
  const lacksCalls =
    isChat && (finish_reason === 'tool_calls' || recorded.calls.some(([name]) => name));
  if (tool_calls.length === 0 && (lacksCalls || completion_text === null)) return 'no_text';
  if (prompt === undefined) return 'unusable_chat';

  const answer = message.parse({ role: 'assistant', content: completion_text, tool_calls });
  return JSON.stringify([prompt, answer]).includes(CLIPPED) ? 'clipped' : { prompt, answer };
}

/** The proxy and the product may both report a call. One without a name is still in the text. */
function callsOf({ calls }: Recorded): object[] {
  const known = calls.flatMap(([name, input]) =>
    name && input !== null ? [{ name, arguments: input }] : [],
  );
  const identified = known.map(
    (call) =>
      [JSON.stringify([call.name, jsonOf(call.arguments) ?? call.arguments]), call] as const,
  );
  return [...new Map(identified).values()].map((call) => ({ function: call }));
}
