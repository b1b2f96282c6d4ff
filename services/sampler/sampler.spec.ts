import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, describe, expect, it } from '@jest/globals';
import OpenAI from 'openai';
import { pino } from 'pino';
import { writeAdapter } from '../../libs/model/adapter.js';
import { loadTokenizer } from '../../libs/model/tokenizer.js';
import { largestGap, randomAdapter, randomModel } from '../../test/model-fixtures.js';
import { eventually } from '../../test/eventually.js';
import { scratchFolder } from '../../test/scratch.js';
import { MAX_PENDING } from './model-process.js';
import { startSampler } from './sampler.js';

const model = await randomModel({ vocab_size: 2048, max_position_embeddings: 64 });
await writeFile(
  join(model.dir, 'chat_template.jinja'),
  '{% for m in messages %}[{{ m.role }}]{{ m.content }}{% endfor %}' +
    '{% if add_generation_prompt %}[assistant]{% endif %}',
);
const tokenizer = await loadTokenizer(model.dir);

let modelPid = 0;
const write = (line: string) => void (modelPid = JSON.parse(line).model_pid ?? modelPid);
const logger = pino({}, { write });
const sampler = await startSampler({ modelDir: model.dir, maxAdapters: 2, port: 0, logger });
afterAll(() => sampler.stop());

async function post(path: string, body: object | string, url = sampler.url) {
  const response = await fetch(`${url}/v1/${path}`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: typeof body === 'string' ? body : JSON.stringify(body),
  });
  const text = await response.text();
  const isJson = response.headers.get('content-type')?.includes('json');
  return { status: response.status, body: isJson ? JSON.parse(text) : text };
}

const REQUEST = {
  prompt: 'const x =',
  max_tokens: 6,
  seed: 1,
  logprobs: 0,
  return_token_ids: true,
};
const complete = (changes: object = {}) => post('completions', { ...REQUEST, ...changes });
const choice = async (changes: object = {}) => (await complete(changes)).body.choices[0];
const logprobsOf = async (name: string): Promise<number[]> =>
  (await choice({ model: name })).logprobs.token_logprobs;

/** The data of each event before `[DONE]`. */
async function streamed(path: string, body: object) {
  const events = (await post(path, { ...body, stream: true })).body.split('\n\n');
  expect(events.splice(-2)).toEqual(['data: [DONE]', '']);
  return (events as string[]).map((event) => JSON.parse(event.slice('data: '.length)));
}

async function load(name: string) {
  const dir = scratchFolder();
  await writeAdapter(dir, randomAdapter(model, name), model);
  return { dir, ...(await post('load_lora_adapter', { lora_name: name, lora_path: dir })) };
}

async function servedNames(): Promise<string[]> {
  const { data } = (await (await fetch(`${sampler.url}/v1/models`)).json()) as {
    data: { id: string }[];
  };
  return data.map(({ id }) => id);
}

function refusal(code: number, text: string) {
  return { status: code, body: { error: { code, message: expect.stringContaining(text) } } };
}

describe('completions', () => {
  it('give text, ids, logprobs and usage that agree', async () => {
    const { status, body } = await complete({ model: model.name, user: 'user-1', stream: false });
    const [{ text, token_ids, prompt_token_ids, logprobs, finish_reason }] = body.choices;

    expect([status, body.model, finish_reason]).toEqual([200, model.name, 'length']);
    expect(prompt_token_ids).toEqual(tokenizer.encode('const x ='));
    expect(text).toBe(tokenizer.decode(token_ids));
    expect(logprobs.token_logprobs.filter((logprob: number) => logprob < 0)).toHaveLength(6);
    expect(body.usage).toEqual({
      prompt_tokens: prompt_token_ids.length,
      completion_tokens: 6,
      total_tokens: prompt_token_ids.length + 6,
    });
    expect((await choice({ prompt: prompt_token_ids })).token_ids).toEqual(token_ids);
    expect((await choice({ seed: 2 })).token_ids).not.toEqual(token_ids);
  });

  it('are certain at temperature 0, as with a top_k of 1 or a tiny top_p', async () => {
    const greedy = await choice({ temperature: 0 });
    expect(greedy.logprobs.token_logprobs).toEqual([0, 0, 0, 0, 0, 0]);
    expect(await choice({ top_k: 1 })).toEqual(greedy);
    expect(await choice({ top_p: 1e-6 })).toEqual(greedy);
  });

  it('cut the text at a stop string, and keep the tokens that spelled it', async () => {
    const whole = await choice();
    const [one, two, three] = whole.logprobs.tokens;
    expect(await choice({ stop: ['never said', two + three] })).toMatchObject({
      text: one,
      token_ids: whole.token_ids.slice(0, 3),
      finish_reason: 'stop',
      stop_reason: two + three,
    });
  });

  it('draw each of n choices from the seed plus its index', async () => {
    const { body } = await complete({ n: 3, prompt: [REQUEST.prompt] });
    for (const index of [0, 1, 2]) {
      const { token_ids, text } = await choice({ seed: 1 + index });
      expect(body.choices[index]).toMatchObject({ index, token_ids, text });
    }
    expect(body.usage.completion_tokens).toBe(18);
  });

  it('stream what they would have given whole', async () => {
    const [, two, three] = (await choice()).logprobs.tokens;
    const request = { ...REQUEST, n: 2, max_tokens: 40, stop: two + three };
    const whole = (await complete(request)).body;
    const chunks = await streamed('completions', {
      ...request,
      stream_options: { include_usage: true },
    });

    expect(new Set(chunks.map(({ id }) => id)).size).toBe(1);
    expect(chunks.pop()).toMatchObject({ choices: [], usage: whole.usage });
    for (const expected of whole.choices) {
      const own = chunks.map(({ choices }) => choices[0]).filter((c) => c.index === expected.index);
      expect(own.map(({ text }) => text).join('')).toBe(expected.text);
      expect(own.flatMap(({ token_ids }) => token_ids)).toEqual(expected.token_ids);
      expect(own.flatMap(({ prompt_token_ids }) => prompt_token_ids ?? [])).toEqual(
        expected.prompt_token_ids,
      );
      expect(own.flatMap(({ logprobs }) => logprobs.text_offset)).toEqual(
        expected.logprobs.text_offset,
      );
      expect(own.flatMap(({ finish_reason }) => finish_reason ?? [])).toEqual([
        expected.finish_reason,
      ]);
    }
  });

  it.each([
    [{ model: 'absent' }, 404, '"absent" does not exist'],
    [{ model: 'absent', stream: true }, 404, '"absent" does not exist'],
    [{ prompt: '', stream: true }, 400, 'the prompt is empty'],
    [{ n: 129 }, 400, 'n: Too big'],
    [{ suffix: '}' }, 400, 'suffix: not supported'],
    [{ guided_regex: 'a' }, 400, 'guided_regex: not supported'],
    [{ logit_bias: { 1: 5 } }, 400, 'logit_bias: not supported'],
    [{ temperature: -1 }, 400, 'temperature'],
    [{ prompt: ['a', 'b'] }, 400, 'prompt: expected one text'],
    [{ prompt: '' }, 400, 'the prompt is empty'],
    [{ prompt: [2048] }, 400, 'token 2048 is outside the vocabulary'],
    [{ max_tokens: 64 }, 400, 'context is 64 tokens'],
  ])('refuse %j', async (changes, code, text) => {
    expect(await complete(changes)).toMatchObject(refusal(code, text));
  });

  it('refuse a body that is not JSON, or is too large', async () => {
    expect(await post('completions', '{')).toMatchObject(refusal(400, 'JSON'));
    expect(await complete({ prompt: 'x'.repeat(2 ** 20) })).toMatchObject(refusal(413, '1 MiB'));
    const deep: unknown = JSON.parse('['.repeat(1000) + ']'.repeat(1000));
    expect(await complete({ prompt: deep })).toMatchObject(refusal(413, '1,000 levels'));
  });
});

describe('chat completions', () => {
  const messages = [{ role: 'user', content: 'hi' }];

  it("complete the model's template", async () => {
    const chat = { messages, max_tokens: 6, seed: 1, logprobs: true, return_token_ids: true };
    const { body } = await post('chat/completions', chat);
    const plain = await choice({ prompt: '[user]hi[assistant]' });

    expect(body.prompt_token_ids).toEqual(plain.prompt_token_ids);
    expect(body.choices[0]).toMatchObject({
      message: { role: 'assistant', content: plain.text },
      token_ids: plain.token_ids,
      logprobs: { content: plain.logprobs.token_logprobs.map((logprob: number) => ({ logprob })) },
    });
  });

  it('stream the role and the prompt first, then one chunk for each token', async () => {
    const chat = { messages, max_tokens: 30, seed: 1, logprobs: true, return_token_ids: true };
    const whole = (await post('chat/completions', chat)).body;
    const [first, ...rest] = await streamed('chat/completions', chat);
    const parts = rest.map(({ choices }) => choices[0]);

    expect(first).toMatchObject({
      object: 'chat.completion.chunk',
      prompt_token_ids: whole.prompt_token_ids,
      choices: [{ index: 0, delta: { role: 'assistant', content: '' }, finish_reason: null }],
    });
    const { message, token_ids, logprobs } = whole.choices[0];
    expect(parts.map(({ delta }) => delta.content).join('')).toBe(message.content);
    expect(parts.map((part) => part.token_ids)).toEqual(token_ids.map((id: number) => [id]));
    expect(parts.flatMap((part) => part.logprobs.content)).toEqual(logprobs.content);
  });

  it('accept what changes no answer', async () => {
    const idle = {
      response_format: { type: 'text' },
      logit_bias: {},
      metadata: { team: 'a' },
      store: false,
      tools: [],
      reasoning_effort: null,
    };
    expect((await post('chat/completions', { messages, ...idle })).status).toBe(200);
  });

  const tool = { type: 'function', function: { name: 'ls' } };
  it.each([
    [{ tools: [tool] }, "tools: this model's chat template has no place"],
    [{ tools: [tool], tool_choice: 'required' }, 'tool_choice: this sampler cannot constrain'],
    [{ tools: [tool], tool_choice: tool }, 'tool_choice: this sampler cannot constrain'],
    [{ tools: [{ ...tool, function: { name: 'ls', strict: true } }] }, 'strict: this sampler'],
    [{ response_format: { type: 'json_object' } }, 'response_format: not supported'],
    [{ messages: [{ role: 'user', content: [{ type: 'image_url' }] }] }, 'parts of type "text"'],
    [{ messages: [{ role: 'user' }] }, 'messages.0.content'],
  ])('refuse %j', async (changes, text) => {
    expect(await post('chat/completions', { messages, ...changes })).toMatchObject(
      refusal(400, text),
    );
  });

  it('are refused by a model without one', async () => {
    const { dir } = await randomModel();
    const bare = await startSampler({ modelDir: dir, port: 0, logger: pino({ enabled: false }) });
    const reply = await post('chat/completions', { messages }, bare.url).finally(() => bare.stop());
    expect(reply).toMatchObject(refusal(400, 'no chat template'));
  });
});

describe('the engine and device', () => {
  const quiet = { modelDir: model.dir, port: 0, logger: pino({ enabled: false }) };

  it('are those chosen, as /health says, and change no answer', async () => {
    const other = await startSampler({ ...quiet, compute: { engine: 'tfjs', device: 'cpu' } });
    try {
      const health = await fetch(`${other.url}/health`);
      expect(await health.json()).toEqual({ engine: 'tfjs', device: 'cpu' });
      const [own] = (await post('completions', REQUEST, other.url)).body.choices;
      const [usual] = (await post('completions', REQUEST)).body.choices;
      expect(own.text).toBe(usual.text);
      const gap = largestGap(own.logprobs.token_logprobs, usual.logprobs.token_logprobs);
      expect(gap).toBeLessThan(1e-4);
    } finally {
      await other.stop();
    }
  });
});

describe('adapters', () => {
  it('are served beside each other and the base, until unloaded', async () => {
    const before = await logprobsOf(model.name);
    expect([(await load('one')).status, (await load('two')).status]).toEqual([200, 200]);
    expect(await servedNames()).toEqual([model.name, 'one', 'two']);

    const [base, one, two] = await Promise.all([model.name, 'one', 'two'].map(logprobsOf));
    expect(base).toEqual(before);
    expect(largestGap(one!, base!)).toBeGreaterThan(0.01);
    expect(largestGap(one!, two!)).toBeGreaterThan(0.01);
    expect(await load('one')).toMatchObject(refusal(400, 'already been loaded'));

    expect((await post('unload_lora_adapter', { lora_name: 'one' })).status).toBe(200);
    expect((await post('unload_lora_adapter', { lora_name: 'one' })).status).toBe(404);
    expect((await complete({ model: 'one' })).status).toBe(404);
    expect(await logprobsOf('two')).toEqual(two);
  });

  it('take turns in memory, and one whose folder is gone by its turn is unloaded', async () => {
    const names = ['a', 'b', 'c', 'd', 'e'];
    const alone: number[][] = [];
    const dirs = [];
    for (const name of names) {
      dirs.push((await load(name)).dir);
      alone.push(await logprobsOf(name));
    }
    expect(new Set(alone.map(String)).size).toBe(names.length);
    for (let round = 0; round < 2; round++)
      expect(await Promise.all(names.map(logprobsOf))).toEqual(alone);

    await Promise.all(['d', 'e'].map(logprobsOf));
    await rm(dirs[0]!, { recursive: true });
    expect(await complete({ model: 'a' })).toMatchObject(refusal(404, 'is missing'));
    expect(await servedNames()).not.toContain('a');
  });

  it('are refused when the folder holds none', async () => {
    const reply = await post('load_lora_adapter', { lora_name: 'x', lora_path: scratchFolder() });
    expect(reply).toMatchObject(refusal(400, 'adapter_config.json is missing'));
    expect(await servedNames()).not.toContain('x');
  });
});

describe('a stream of many choices', () => {
  const { completions } = new OpenAI({ baseURL: `${sampler.url}/v1`, apiKey: 'none' });
  const open = () =>
    completions.create({ model: model.name, prompt: 'x', max_tokens: 63, n: 128, stream: true });

  it('gives up its places when its client leaves', async () => {
    const stream = await open();
    stream.controller.abort();
    // Only an empty queue has room for all of these.
    await eventually(async () => {
      const full = Array.from({ length: MAX_PENDING / 128 }, () => complete({ n: 128 }));
      expect((await Promise.all(full)).map(({ status }) => status)).toEqual([200, 200, 200, 200]);
    });
  });

  it('ends with an error that the client raises, when the model dies', async () => {
    const stream = await open();
    process.kill(modelPid, 'SIGKILL');
    const read = async () => {
      for await (const chunk of stream) expect(chunk.choices).toHaveLength(1);
    };
    await expect(read()).rejects.toThrow('the model is unavailable');
  });
});

it('bounds its queue, fails it when the model dies, and comes back with its adapters', async () => {
  await rm((await load('kept')).dir, { recursive: true });
  const before = await logprobsOf('kept');

  // A paused process answers nothing, so the first reply is the refusal of a full queue.
  process.kill(modelPid, 'SIGSTOP');
  const replies = Array.from({ length: MAX_PENDING + 1 }, () => complete());
  expect(await Promise.race(replies)).toMatchObject(refusal(429, 'try again'));
  process.kill(modelPid, 'SIGKILL');

  const statuses = (await Promise.all(replies)).map(({ status }) => status);
  expect(statuses.filter((status) => status === 503)).toHaveLength(MAX_PENDING);
  expect(await logprobsOf('kept')).toEqual(before);
  expect((await fetch(`${sampler.url}/health`)).status).toBe(200);
});
