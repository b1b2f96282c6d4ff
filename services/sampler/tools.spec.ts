import { afterAll, expect, it } from '@jest/globals';
import OpenAI from 'openai';
import { pino } from 'pino';
import { loadTokenizer } from '../../libs/model/tokenizer.js';
import { scriptedModel } from '../../test/scripted-model.js';
import { startSampler } from './sampler.js';

const PIECES = [
  'Let me look.',
  '<tool_call>',
  '\n{"name": "read", ',
  '"arguments": {"path": "é.ts"}}\n',
  '</tool_call>',
  '\n<tool_',
  'call>{"name": "list", "arguments": {}}</tool_call>\n',
];
const model = await scriptedModel(PIECES);
const sampler = await startSampler({
  modelDir: model.dir,
  port: 0,
  logger: pino({ enabled: false }),
});
afterAll(() => sampler.stop());
const { completions } = new OpenAI({ baseURL: `${sampler.url}/v1`, apiKey: 'none' }).chat;

const REQUEST = {
  model: model.name,
  messages: [{ role: 'user' as const, content: 'hi' }],
  tools: [{ type: 'function' as const, function: { name: 'read', parameters: {} } }],
  logprobs: true,
};
const callTo = (name: string, written: string) => ({
  id: expect.stringMatching(/^chatcmpl-tool-/),
  type: 'function',
  function: { name, arguments: written },
});
const CALLS = [callTo('read', '{"path": "é.ts"}'), callTo('list', '{}')];

async function bothWays(changes: object) {
  const request = { ...REQUEST, ...changes };
  const replies = [completions.create(request), completions.stream(request).finalChatCompletion()];
  return (await Promise.all(replies)).flatMap(({ choices }) => choices);
}

it.each([
  [{ n: 2 }, 'tool_calls', CALLS],
  [{ parallel_tool_calls: false }, 'tool_calls', CALLS.slice(0, 1)],
  [{ max_tokens: 5 }, 'length', CALLS.slice(0, 1)],
])('gives calls and every logprob, streamed or not, with %j', async (changes, reason, calls) => {
  for (const { message, finish_reason, logprobs } of await bothWays(changes)) {
    expect(message).toMatchObject({ content: 'Let me look.', tool_calls: calls });
    expect(finish_reason).toBe(reason);
    expect(logprobs!.content).toHaveLength(reason === 'length' ? 5 : PIECES.length + 1);
  }
});

it.each([{ tool_choice: 'none' }, { tools: [] }])('reads no call with %j', async (changes) => {
  for (const { message, finish_reason } of await bothWays(changes)) {
    expect([message.tool_calls, finish_reason]).toEqual([undefined, 'stop']);
    expect(message.content).toContain('"name": "read"');
  }
});

it('gives the template the tools, the calls and their results', async () => {
  const call = { name: 'read', arguments: '{"path":"a"}' };
  const parts = ['one', 'two'].map((text) => ({ type: 'text' as const, text }));
  const reply = await completions.create({
    ...REQUEST,
    ...{ return_token_ids: true },
    messages: [
      { role: 'developer', content: parts },
      {
        role: 'assistant',
        content: null,
        refusal: null,
        tool_calls: [{ id: 'c1', type: 'function', function: call }],
      },
      { role: 'tool', tool_call_id: 'c1', content: 'empty' },
    ],
  });
  const { prompt_token_ids } = reply as unknown as { prompt_token_ids: number[] };
  expect((await loadTokenizer(model.dir)).decode(prompt_token_ids)).toBe(
    '[tools][{"type": "function", "function": {"name": "read", "parameters": {}}}]' +
      '[system]one\ntwo' +
      '[assistant]{"name": "read", "arguments": {"path": "a"}}' +
      '[tool]c1empty[assistant]',
  );
});
