// The replies here have the shapes that vLLM's and SGLang's source give them.
import { describe, expect, it } from '@jest/globals';
import { bareProxy, chunksOf, refuse, standIn } from '../../test/stand-in-server.js';
import { TINY_CODE } from '../../test/model-fixtures.js';
import type { Inference } from '../records/types.js';
import { whyUntrainable } from '../scoring/trainable.js';

const messages = [{ role: 'user', content: 'hi' }];
const logprobs = (...values: number[]) => ({ content: values.map((logprob) => ({ logprob })) });
const usage = (completion_tokens: number) => ({ prompt_tokens: 2, completion_tokens });
const reasons = (events: object[]) => events.map((e) => whyUntrainable(e as Inference, null));

const CAPTURED = {
  prompt_tokens: [1, 2],
  completion_tokens: [7, 8],
  logprobs: [-0.5, -1],
  completion_text: 'ab',
  finish_reason: 'stop',
};

const vllmChat = (changes: object = {}) => ({
  model: 'coder',
  prompt_token_ids: [1, 2],
  choices: [
    {
      index: 0,
      message: { content: 'ab' },
      finish_reason: 'stop',
      token_ids: [7, 8],
      logprobs: logprobs(-0.5, -1),
      ...changes,
    },
  ],
  usage: usage(2),
});

const vllmStream = (count: number) => [
  { choices: [{ index: 0, delta: { role: 'assistant' } }], prompt_token_ids: [1, 2] },
  { choices: [{ index: 0, delta: { content: 'a' }, token_ids: [7], logprobs: logprobs(-0.5) }] },
  {
    choices: [
      {
        index: 0,
        delta: { content: 'b' },
        token_ids: [8],
        logprobs: logprobs(-1),
        finish_reason: 'stop',
      },
    ],
  },
  { choices: [], usage: usage(count) },
];

describe('vLLM', () => {
  it('needs only its address, and changes no sampling while it observes', async () => {
    const { url, requests } = await standIn('vllm', () => vllmChat());
    const { post, events } = await bareProxy({ model: { url: `${url}/llm/v1/`, api_key: 'k' } });
    expect(await (await post({ messages })).json()).toEqual({
      model: 'default',
      choices: [{ index: 0, message: { content: 'ab' }, finish_reason: 'stop', logprobs: null }],
      usage: usage(2),
    });
    expect(requests).toEqual([
      {
        path: '/llm/v1/chat/completions',
        authorization: 'Bearer k',
        body: { model: 'coder', messages, logprobs: true, return_token_ids: true },
      },
    ]);
    expect(events).toMatchObject([{ ...CAPTURED, logprobs_mode: 'raw', checkpoint: 'base' }]);
  });

  it('hides the ids, logprobs and usage of a stream, unless the client asked', async () => {
    const { url } = await standIn('vllm', () => vllmStream(2));
    const { post, events } = await bareProxy({ model: { url } });
    expect(await chunksOf(await post({ messages, stream: true }))).toEqual([
      { choices: [{ index: 0, delta: { role: 'assistant' } }] },
      { choices: [{ index: 0, delta: { content: 'a' }, logprobs: null }] },
      { choices: [{ index: 0, delta: { content: 'b' }, logprobs: null, finish_reason: 'stop' }] },
    ]);
    const all = { logprobs: true, return_token_ids: true, stream_options: { include_usage: true } };
    expect(await chunksOf(await post({ messages, stream: true, ...all }))).toEqual(vllmStream(2));
    expect(events).toMatchObject([CAPTURED, CAPTURED]);
  });

  it.each([
    ['a stream that lost a token', 'misaligned_tokens', vllmStream(3)],
    ['fewer logprobs than tokens', 'misaligned_tokens', vllmChat({ logprobs: logprobs(-1) })],
    ['its stand-in for a logprob', 'no_logprobs', vllmChat({ logprobs: logprobs(-1, -9999) })],
    ['a logprob rounded above zero', null, vllmChat({ logprobs: logprobs(-1, 1e-7) })],
    ['ids that are not ids', 'no_tokens', vllmChat({ token_ids: [-1, 0.5] })],
  ])('takes %s for %s', async (_, reason, reply) => {
    const { post, events } = await bareProxy({ model: await at('vllm', reply) });
    await (await post({ messages, stream: Array.isArray(reply) })).text();
    expect(reasons(events)).toEqual([reason]);
  });

  it.each([
    [{ temperature: 0.7 }, 'raw', 'raw_logprobs'],
    [{ temperature: 0.7 }, 'processed', null],
    [{ temperature: 1, seed: 2 ** 62 }, 'raw', null],
    [{ temperature: 0 }, 'raw', 'greedy_sampling'],
    [{ top_p: 0.9 }, 'raw', 'unsupported_sampling'],
    [{ min_tokens: 4 }, 'raw', 'unsupported_sampling'],
    [{ logit_bias: { 7: -100 } }, 'raw', 'constrained_sampling'],
    [{ response_format: { type: 'json_object' } }, 'raw', 'constrained_sampling'],
    [{ tool_choice: 'required' }, 'raw', 'constrained_sampling'],
    [{ logit_bias: {}, response_format: { type: 'text' }, tool_choice: 'auto' }, 'raw', null],
    [{ messages: [{ role: 'user', content: [{ type: 'image_url' }] }] }, 'raw', 'multimodal'],
  ] as const)('takes %j with %s logprobs for %s', async (settings, logprobs_mode, reason) => {
    const model = { ...(await at('vllm', vllmChat())), logprobs_mode };
    const { post, events } = await bareProxy({ model });
    await post({ messages, ...settings });
    expect(reasons(events)).toEqual([reason]);
  });

  it("switches off the model's own sampling defaults for a policy that trains", async () => {
    const { url, requests } = await standIn('vllm', () => vllmChat());
    const { post, events } = await bareProxy({
      model: { url, source: TINY_CODE },
      policies: { default: { mode: 'train' } },
    });
    await post({ messages, temperature: 0.5, top_p: null });
    const sampling = { temperature: 0.5, top_p: 1, top_k: -1, min_p: 0, repetition_penalty: 1 };
    expect(requests[0]!.body).toMatchObject(sampling);
    expect(events).toMatchObject([{ sampling }]);
  });

  it('groups the choices of each prompt', async () => {
    const choices = [0, 1, 2, 3].map((index) => ({ index, text: 'x', finish_reason: 'length' }));
    const { post, events } = await bareProxy({ model: await at('vllm', { choices }) });
    const episode = (await post({ prompt: ['p', 'q'], n: 2 })).headers.get('x-onpolicy-episode');
    const [first, , third] = events as Inference[];
    expect(first!.group_id).not.toBe(third!.group_id);
    expect(events).toMatchObject([
      { episode_id: episode, prompt_text: 'p' },
      { episode_id: `${episode}.1`, prompt_text: 'p', group_id: first!.group_id },
      { episode_id: `${episode}.2`, prompt_text: 'q' },
      { episode_id: `${episode}.3`, prompt_text: 'q', group_id: third!.group_id },
    ]);
  });

  it('asks for no ids with echo, which would blank the echoed prompt', async () => {
    const { url, requests } = await standIn('vllm', () => ({ choices: [] }));
    await (await bareProxy({ model: { url } })).post({ prompt: 'p', echo: true });
    expect(requests[0]!.body).toEqual({ model: 'coder', prompt: 'p', echo: true });
  });
});

describe('SGLang', () => {
  it('gives its ids on the choice, or in one late chunk of a streamed chat', async () => {
    const { url } = await standIn('sglang', (body, response) => {
      const said = { index: 0, logprobs: logprobs(-0.5, -1), finish_reason: 'stop' };
      if (!body.stream) {
        const ids = body.return_token_ids && {
          prompt_token_ids: [1, 2],
          response_token_ids: [7, 8],
        };
        return { choices: [{ ...said, message: { content: 'ab' }, ...(ids as object) }] };
      }
      if (body.return_token_ids) return refuse(response, 400, 'not supported with streaming');
      const asked = body.return_input_ids_in_sglext && body.return_output_ids_in_sglext;
      return [
        { choices: [{ ...said, delta: { content: 'ab' } }] },
        { choices: [], sglext: asked && { input_ids: [1, 2], output_ids: [[7, 8]] } },
        { choices: [], usage: usage(2) },
      ];
    });
    const { post, events } = await bareProxy({ model: { url } });
    expect(await (await post({ messages })).text()).not.toMatch(/_ids/);
    expect(await chunksOf(await post({ messages, stream: true }))).toHaveLength(1);
    const recorded = { ...CAPTURED, logprobs_mode: 'processed', untrainable: null };
    expect(events).toMatchObject([recorded, recorded]);
  });

  it('loads and selects an adapter in its own way', async () => {
    const { url, requests } = await standIn('sglang', () => ({ choices: [] }));
    const { post, server, checkpoints } = await bareProxy({ model: { url } });
    await server.load('default-0001', '/a');
    checkpoints.unshift('default-0001');
    await post({ prompt: 'p' });
    expect(requests).toMatchObject([
      { path: '/load_lora_adapter', body: { lora_name: 'default-0001', lora_path: '/a' } },
      { body: { model: 'coder:default-0001.h' } },
    ]);
  });
});

describe('llama.cpp', () => {
  const silent = (id: number, prob: number) => ({ id, prob, bytes: [] });
  const word = (predicted_n: number) => ({
    choices: [{ index: 0, delta: { content: 'a' }, logprobs: { content: [{ id: 7, prob: 1 }] } }],
    timings: { predicted_n },
  });
  const stop = { choices: [{ index: 0, delta: {}, finish_reason: 'stop' }] };
  const ended = (count: number) => [word(1), stop, { choices: [], usage: usage(count) }];

  it.each([
    ['one likely ending', ended(2), [silent(9, 0.5), silent(8, 1e-6)], [7, 9], null],
    ['two likely endings', ended(2), [silent(9, 0.5), silent(8, 0.1)], [7], 'misaligned_tokens'],
    ['two tokens left out', ended(3), [silent(9, 0.5)], [7], 'misaligned_tokens'],
    ['no end', [word(1), word(2)], [], [7, 7], null],
    ['no end and a gap', [word(1), word(3)], [], [7, 7], 'misaligned_tokens'],
  ])('streams a chat with %s', async (_, chunks, top_probs, completion_tokens, untrainable) => {
    const routes: Record<string, object> = {
      '/apply-template': { prompt: 'hi' },
      '/tokenize': { tokens: [1, 2] },
      '/completion': { completion_probabilities: [{ top_probs }] },
    };
    const { url } = await standIn('llamacpp', (_body, _response, path) => routes[path] ?? chunks);
    const { post, events } = await bareProxy({ model: { url } });
    expect(await (await post({ messages, stream: true })).text()).not.toContain('timings');
    expect(events).toMatchObject([{ completion_tokens, untrainable }]);
  });
});

describe('an unknown server', () => {
  const plain = { choices: [{ index: 0, message: { content: 'ab' }, finish_reason: 'stop' }] };

  it('works without tokens if it refuses unknown parameters, and is asked only once', async () => {
    const { url, requests } = await standIn('acme', ({ model, messages, ...rest }, response) =>
      Object.keys(rest).length > 0 ? refuse(response, 422, { detail: [] }) : plain,
    );
    const { post, events } = await bareProxy({ model: { url } });
    for (let i = 0; i < 2; i++) expect(await (await post({ messages })).json()).toEqual(plain);
    expect(requests.map(({ body }) => 'return_token_ids' in body)).toEqual([true, false, false]);
    expect(reasons(events)).toEqual(['no_tokens', 'no_tokens']);
  });

  it('is captured if it is a router in front of vLLM', async () => {
    const { url } = await standIn('acme', (body) => (body.return_token_ids ? vllmChat() : plain));
    const { post, events } = await bareProxy({ model: { url } });
    for (let i = 0; i < 2; i++) await post({ messages });
    expect(events).toMatchObject([CAPTURED, CAPTURED]);
  });

  it('is still asked for tokens after a failure', async () => {
    const { url, requests } = await standIn('acme', (body, response) => {
      if (requests.length === 1) return refuse(response, 500, 'out of memory');
      return body.return_token_ids ? vllmChat() : plain;
    });
    const { post, events } = await bareProxy({ model: { url } });
    for (let i = 0; i < 2; i++) await post({ messages });
    expect(reasons(events)).toEqual(['no_tokens', null]);
  });

  it('has the usage that it sends unasked passed on', async () => {
    const chunks = [{ choices: [{ index: 0, finish_reason: 'stop' }], usage: usage(1) }];
    const { post } = await bareProxy({
      model: { ...(await at('acme', chunks)), dialect: 'openai' },
    });
    expect(await chunksOf(await post({ messages, stream: true }))).toEqual(chunks);
  });

  it("never passes its base model's answer off as a checkpoint's", async () => {
    const { url, requests } = await standIn('acme', () => plain);
    const { post, checkpoints } = await bareProxy({ model: { url, dialect: 'openai' } });
    checkpoints.unshift('default-0001');
    expect((await post({ messages })).headers.get('x-onpolicy-checkpoint')).toBe('base');
    expect(requests).toMatchObject([{ body: { model: 'coder' } }]);
  });
});

it('explores on its share of episodes, and leaves the others as they were sent', async () => {
  const { url, requests } = await standIn('vllm', () => vllmChat());
  const explore = { share: 0.25, temperature: 1 };
  const { post, events } = await bareProxy({ model: { url }, policies: { default: { explore } } });
  for (let episode = 0; episode < 200; episode++) {
    const headers = { 'x-onpolicy-episode': String(episode % 100) };
    await (await post({ messages, temperature: 0, top_p: 0.5, seed: 1 }, { headers })).text();
  }
  const sent = requests.map(({ body: { temperature, top_p, seed } }) => [temperature, top_p, seed]);
  const explored = events.map(({ attributes }) => attributes.explored === 'true');
  expect(sent).toEqual(explored.map((is) => (is ? [1, 1, undefined] : [0, 0.5, 1])));
  expect(reasons(events)).toEqual(explored.map((is) => (is ? null : 'greedy_sampling')));
  expect(explored.slice(100)).toEqual(explored.slice(0, 100));
  // Three standard deviations of 100 draws.
  expect(Math.abs(explored.slice(100).filter(Boolean).length - 25)).toBeLessThan(13);
});

async function at(owner: string, reply: object) {
  return { url: (await standIn(owner, () => reply)).url };
}
