// The columns that TRL and LLaMA-Factory read.
import type { Message } from '../model/sampling/messages.js';

export type TextFormat = 'kto' | 'dpo' | 'sft';

/** A row before it has a layout. */
export interface Row {
  prompt: string | Message[];
  /** One answer or, for DPO, the chosen and the rejected. */
  answers: Message[];
  /** These two are the same in every layout. */
  columns: Record<string, string | boolean>;
  rewards: Record<string, number>;
}

/**
 * - `plain`: TRL's standard form, which LLaMA-Factory reads as `alpaca`.
 * - `chat`: TRL's conversational form.
 * - `sharegpt`: the only form in which LLaMA-Factory reads a chat for KTO or DPO.
 */
export type Layout = 'plain' | 'chat' | 'sharegpt';

export function layOut(row: Row, format: TextFormat, layout: Layout): object {
  return { ...LAYOUTS[layout](row, format), ...row.columns };
}

const LAYOUTS: Record<Layout, (row: Row, format: TextFormat) => object> = {
  plain: ({ prompt, answers }) => ({ prompt, ...named(answers.map(({ content }) => content)) }),

  chat: ({ prompt, answers }, format) =>
    format === 'sft'
      ? { messages: [...messagesOf(prompt), ...answers] }
      : { prompt: messagesOf(prompt), ...named(answers.map((answer) => [answer])) },

  sharegpt({ prompt, answers }, format) {
    const messages = messagesOf(prompt);
    const start = messages.findIndex(({ role }) => role !== 'system');
    const system = messages
      .slice(0, start)
      .map(({ content }) => content)
      .join('\n\n');
    const turns = alternating(messages.slice(start));
    return format === 'dpo'
      ? { system, conversations: turns, ...named(answers.map(turnOf)) }
      : { system, conversations: [...turns, ...answers.map(turnOf)] };
  },
};

/** The file's entry in LLaMA-Factory's `dataset_info.json`. */
export function datasetInfo(file_name: string, format: TextFormat, layout: Layout): object {
  const isPlain = layout === 'plain';
  return {
    file_name,
    formatting: isPlain ? 'alpaca' : 'sharegpt',
    ...(format === 'dpo' && { ranking: true }),
    columns: {
      ...(isPlain ? { prompt: 'prompt' } : { messages: 'conversations', system: 'system' }),
      ...(isPlain && format !== 'dpo' && { response: 'completion' }),
      ...(format === 'dpo' && { chosen: 'chosen', rejected: 'rejected' }),
      ...(format === 'kto' && { kto_tag: 'label' }),
    },
  };
}

function named([first, second]: unknown[]): object {
  return second === undefined ? { completion: first } : { chosen: first, rejected: second };
}

function messagesOf(prompt: Row['prompt']): Message[] {
  return typeof prompt === 'string' ? [{ role: 'user', content: prompt }] : prompt;
}

interface Turn {
  from: 'human' | 'observation' | 'gpt' | 'function_call';
  value: string;
}

function turnOf({ role, content, tool_calls }: Message): Turn {
  if (role !== 'assistant')
    return { from: role === 'tool' ? 'observation' : 'human', value: content };
  if (!tool_calls) return { from: 'gpt', value: content };
  const calls = JSON.stringify(tool_calls.map((call) => call.function));
  return {
    from: 'function_call',
    value: content ? `${content}<tool_call>${calls}</tool_call>` : calls,
  };
}

/** LLaMA-Factory drops a chat unless the user's side opens it, and the two sides take turns. */
function alternating(messages: Message[]): Turn[] {
  const merged: Message[] =
    messages[0]?.role === 'assistant' ? [{ role: 'user', content: '' }] : [];
  for (const message of messages) {
    const last = merged.at(-1);
    if (last && (last.role === 'assistant') === (message.role === 'assistant')) {
      last.content = [last.content, message.content].filter(Boolean).join('\n\n');
      if (message.tool_calls) last.tool_calls = [...(last.tool_calls ?? []), ...message.tool_calls];
    } else {
      merged.push({ ...message });
    }
  }
  return merged.map(turnOf);
}
