import { isObject } from '../events/conform.js';
import { checkJson } from '../limits/json.js';
import { addToolCalls, textOf, type ToolCall } from '../serving/answer.js';
import type { Body } from '../serving/wire.js';
import { digest } from './ids.js';
import { wordsOf } from './user-words.js';

/** A message of the assistant. */
export interface Said {
  text: string;
  toolCalls: ToolCall[];
}

/** The assistant's last reply, with its own digest and that of the messages before it. */
export interface LastReply extends Said {
  digest: string;
  prompt: string;
}

/**
 * What a chat's messages show of its past. The digests leave out what clients rewrite from call to
 * call: system messages, reminders, tools' results, reasoning, and the layout of white space and JSON.
 */
export interface History {
  /** Of the user's words before the first reply. */
  opening: string;
  /** Of all the messages. */
  prompt: string;
  last: LastReply | null;
  /** What the user has said since. */
  userText: string;
  /** How many replies the present turn has had: none, once the user has sent a message. */
  replies: number;
  /** A final message of the assistant, which the model is to continue. */
  prefill: string;
}

/** `seed` keeps apart the same words of different callers. */
export function readHistory(messages: Body[], seed: string): History {
  const final = messages.at(-1);
  const isPrefilled = final?.role === 'assistant' && saidIn([final]).toolCalls.length === 0;
  let prompt = seed;
  let opening: string | undefined;
  let last: LastReply | null = null;
  let userTexts: string[] = [];
  let replies = 0;
  for (const run of runsOf(isPrefilled ? messages.slice(0, -1) : messages)) {
    const { role, content } = run[0]!;
    if (role === 'user') {
      const text = textOf(content);
      const words = wordsOf(text);
      // A picture alone is the user's, unless a tool was called: its result cannot hold one.
      const isAgents = last && !words && (text.trim() !== '' || last.toolCalls.length > 0);
      if (isAgents) continue;
      prompt = digest(prompt, 'user', words || text.trim());
      if (words) userTexts.push(words);
      replies = 0;
    } else if (role === 'assistant') {
      const said = saidIn(run);
      opening ??= prompt;
      last = { prompt, digest: digestOfReply(prompt, said), ...said };
      prompt = last.digest;
      userTexts = [];
      replies++;
    }
  }
  return {
    opening: opening ?? prompt,
    prompt,
    last,
    userText: userTexts.join('\n\n'),
    replies,
    prefill: isPrefilled ? textOf(final.content) : '',
  };
}

/** A client may give one reply's text and each of its tool calls a message of their own. */
function runsOf(messages: Body[]): Body[][] {
  const runs: Body[][] = [];
  for (const message of messages) {
    const run = runs.at(-1);
    const isSameReply = message.role === 'assistant' && run?.[0]!.role === 'assistant';
    if (isSameReply) run.push(message);
    else runs.push([message]);
  }
  return runs;
}

function saidIn(messages: Body[]): Said {
  return {
    text: messages.map(({ content }) => textOf(content)).join(''),
    toolCalls: messages.flatMap((message) => {
      const calls = new Map<number, ToolCall>();
      addToolCalls(calls, message);
      return [...calls.values()];
    }),
  };
}

export function digestOfReply(prompt: string, { text, toolCalls }: Said): string {
  const spoken = text.replace(/^\s*<think>[^]*?<\/think>/, '').trim();
  return digest(prompt, 'assistant', spoken, ...toolCalls.map(spell));
}

/** A client may parse the arguments and write them again, with its own spacing and escapes. */
function spell({ name, arguments: text }: ToolCall): string {
  try {
    checkJson(text);
    return name + JSON.stringify(JSON.parse(text.trim() || '{}'), sortKeys);
  } catch {
    return `${name}{}`;
  }
}

function sortKeys(_key: string, value: unknown): unknown {
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}
